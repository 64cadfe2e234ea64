#pragma once

#include "arguments.hpp"
#include "console.hpp"
#include "drrec/io/json.hpp"

namespace drrec::cli {

using Json = nlohmann::ordered_json;

/// Each returns the exit status.
int inspect(const CommonArguments& common, const InspectArguments& arguments);
int inspect_model(const CommonArguments& common, const std::string& path);
int split(const CommonArguments& common, const SplitArguments& arguments);
int train(const CommonArguments& common, const TrainArguments& arguments);
int auto_train(const CommonArguments& common, const AutoArguments& arguments);
int evaluate(const CommonArguments& common, const EvaluateArguments& arguments);
int recommend(const CommonArguments& common, const RecommendArguments& arguments);
int similar(const CommonArguments& common, const SimilarArguments& arguments);
int update(const CommonArguments& common, const UpdateArguments& arguments);
int drift(const CommonArguments& common, const DriftArguments& arguments);
int explain(const CommonArguments& common, const ExplainArguments& arguments);
int export_files(const CommonArguments& common, const ExportArguments& arguments);
int list_models(const CommonArguments& common, const ModelsArguments& arguments);

}  // namespace drrec::cli
