#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "arguments.hpp"

namespace drrec::cli {

/// The summary of an `Evaluation`, and what to call it.
struct MetricsRow {
  std::string name;
  NamedValues metrics;
};

/// Prints a line for each row and list length.
void print_table(std::ostream& out, const std::vector<MetricsRow>& rows);

/// Says how many users are ranked, and what no model could find.
void describe(const CommonArguments& common, const std::string& path, const Holdout& holdout);

}  // namespace drrec::cli
