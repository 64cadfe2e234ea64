#pragma once

#include <string>
#include <vector>

#include "metrics_table.hpp"

namespace drrec::cli {

struct DemoResults {
  std::vector<MetricsRow> tests;  ///< For each model.
  std::string text;
};

/// Trains both models and their baselines on a generated log.
DemoResults run_demo(const CommonArguments& common);

}  // namespace drrec::cli
