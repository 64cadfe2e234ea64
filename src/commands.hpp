#pragma once

#include <filesystem>
#include <vector>

#include "cpu_build.hpp"
#include "drrec/workflow/requests.hpp"

namespace drrec::compiled {

/// The functions of these names, compiled once for this project's own programs.
struct Commands {
  using Session = const workflow::Session&;
  using Result = workflow::Result;

  Result (*inspect)(Session, const workflow::InspectRequest&);
  workflow::Split (*split)(Session, const workflow::SplitRequest&);
  workflow::Trained (*train)(Session, const workflow::TrainRequest&);
  workflow::Trained (*search)(Session, const workflow::SearchRequest&);
  Result (*evaluate)(Session, TrainedModel, const workflow::EvaluateRequest&);
  Result (*evaluate_lists)(Session, const workflow::EvaluateRequest&);
  Result (*recommend)(Session, TrainedModel, const workflow::RecommendRequest&, const workflow::ListSink&);
  Result (*similar)(Session, TrainedModel, const workflow::ListRequest&, const workflow::ListSink&);
  Result (*explain)(Session, TrainedModel, const workflow::ExplainRequest&, const Encoders<Cpu>&);
  workflow::Trained (*update)(Session, const TrainedModel&, const workflow::UpdateRequest&);
  workflow::Drifted (*drift)(Session, TrainedModel, const workflow::DriftRequest&);
  Result (*export_files)(Session, TrainedModel, const workflow::ExportRequest&, const Encoders<Cpu>&);
  LogFile (*read_logs)(const std::vector<std::filesystem::path>&, Ids&, const ReadOptions&);
  ItemNames (*read_names)(const std::filesystem::path&, const NamesOptions&);
  TrainedModel (*load_model)(const std::filesystem::path&);
  void (*save_model)(const std::filesystem::path&, const TrainedModel&);
};

extern const Commands commands;

}  // namespace drrec::compiled
