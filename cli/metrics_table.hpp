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

/// Prints a line for each row and list length, and below it those of known and new users if it has both.
void print_table(std::ostream& out, const std::vector<MetricsRow>& rows);

/// Says how many users are ranked, and what no model could find.
void describe(const CommonArguments& common, const Paths& log, const Holdout& holdout, Family family);

/// The warnings of `describe` alone: many users are new, or much of the truth is out of reach.
void warn_of_doubts(const std::string& name, const Holdout& holdout, Family family);

}  // namespace drrec::cli
