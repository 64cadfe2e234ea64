#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "drrec/search/auto_options.hpp"
#include "drrec/train/progress.hpp"

namespace drrec {
class Checkpoint;
}

/// Training on a device chosen at run time. The models are instantiated once for each back end, behind this.
namespace drrec::cli {

struct Machine {
  std::string device = "cpu";
  std::string spmm = "cusparse";
  int threads = 0;
};

struct Job {
  Machine machine;
  std::variant<DrGnnOptions, DesmilOptions> model;
  FitOptions fit;
  std::optional<Progress> progress = {};
  Checkpoint* checkpoint = nullptr;
  std::function<bool(const EpochReport&)> goes_on = {};
};

/// A trained model of any kind. The events that it was trained on must outlive it.
struct Trained {
  std::function<Rankings(const Queries&, Index)> recommend;
  std::function<TrainedModel(const FreezeOptions&)> freeze;
  std::optional<FitResult> fit = {};
  std::vector<Index> weight_histogram = {};

  [[nodiscard]] bool was_stopped() const { return fit && fit->stop == StopReason::callback; }
};

Trained train_on_cpu(const Job& job, const Csr& events);
Trained train_on_cuda(const Job& job, const Csr& events);

inline Trained run(const Job& job, const Csr& events) {
  return job.machine.device == "cuda" ? train_on_cuda(job, events) : train_on_cpu(job, events);
}

AutoResult search_on_cpu(const Machine& machine, const Log& log, const Ids& ids, const AutoOptions& options);
AutoResult search_on_cuda(const Machine& machine, const Log& log, const Ids& ids, const AutoOptions& options);

inline AutoResult search(const Machine& machine, const Log& log, const Ids& ids, const AutoOptions& options) {
  return (machine.device == "cuda" ? search_on_cuda : search_on_cpu)(machine, log, ids, options);
}

/// `options` are not those of popularity.
inline Job job_of(const Machine& machine, const ModelOptions& options) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&options)) return {machine, *graph, {}};
  return {machine, std::get<DesmilOptions>(options), sequence_fit()};
}

inline ModelOptions without_robustness(const Job& job) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&job.model)) return light_gcn(*graph);
  return comirec(std::get<DesmilOptions>(job.model));
}

inline Trained count_popularity(const Csr& events) {
  const Popularity model(events);
  return {[model](const Queries& queries, Index k) { return model.recommend(queries, k); },
          [model, &events](const FreezeOptions& with) { return freeze(model, events, with); }};
}

}  // namespace drrec::cli
