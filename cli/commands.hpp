#pragma once

#include <iostream>

#include "arguments.hpp"

namespace drrec::cli {

/// Each returns the exit status.
int inspect(const CommonArguments& common, const InspectArguments& arguments);
int split(const CommonArguments& common, const SplitArguments& arguments);
int train(const CommonArguments& common, const TrainArguments& arguments);
int auto_train(const CommonArguments& common, const AutoArguments& arguments);
int evaluate(const CommonArguments& common, const EvaluateArguments& arguments);
int recommend(const CommonArguments& common, const RecommendArguments& arguments);
int similar(const CommonArguments& common, const SimilarArguments& arguments);
int export_model(const CommonArguments& common, const ExportArguments& arguments);
int demo(const CommonArguments& common);

/// Progress on standard error: a bar on a terminal, lines elsewhere, and nothing if `quiet`.
std::optional<Progress> progress(const CommonArguments& common);

/// `--quiet` does not silence a warning.
template <class... Parts>
void warn(const Parts&... parts) {
  ((std::cerr << "drrec: warning: ") << ... << parts) << '\n';
}

template <class... Parts>
void note(const CommonArguments& common, const Parts&... parts) {
  if (!common.quiet) (std::cerr << ... << parts) << '\n';
}

}  // namespace drrec::cli
