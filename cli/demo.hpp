#pragma once

#include <string>
#include <vector>

#include "compiled.hpp"
#include "metrics_table.hpp"

namespace drrec::cli {

struct DemoRequest {
  std::vector<Index> k{20};
  std::uint64_t seed = 1;
  bool quiet = false;
};

struct DemoResults {
  std::vector<MetricsRow> tests;  ///< For each model.
  std::string text;
};

/// Trains both models and their baselines on a generated log.
DemoResults run_demo(const Trainer& trainer, const DemoRequest& request);

}  // namespace drrec::cli
