#pragma once

#include <array>
#include <iomanip>
#include <ostream>
#include <string>
#include <vector>

#include "drrec/core/named_values.hpp"

namespace drrec::cli {

using namespace strings;

/// The summary of an `Evaluation`, and what to call it.
struct MetricsRow {
  std::string name;
  NamedValues metrics;
};

/// Prints a line for each row and list length. Below it come any for known and new users, and for cold items.
inline void print_table(std::ostream& out, const std::vector<MetricsRow>& rows) {
  constexpr std::array<std::array<const char*, 2>, 6> columns{{{"ndcg", "ndcg"},
                                                               {"recall", "recall"},
                                                               {"precision", "precision"},
                                                               {"hit", "hit"},
                                                               {"coverage", "coverage"},
                                                               {"tail_recall", "tail rec."}}};
  const auto start_line = [&](const std::string& name, const std::string& k) {
    out << std::left << std::setw(11) << name << std::right << std::setw(4) << k;
  };
  if (rows.empty()) return;
  start_line("", "k");
  for (const auto& column : columns) out << std::setw(10) << column[1];
  out << '\n';
  for (const MetricsRow& row : rows) {
    for (const auto& first : row.metrics) {
      if (!first.name.starts_with("ndcg@")) continue;
      const std::string k = first.name.substr(5);
      for (const std::string group : {"", "known", "new", "cold"}) {
        const std::string prefix = group.empty() ? "" : group + '_';
        if (!row.metrics.contains(prefix + first.name)) continue;
        start_line(group.empty() ? row.name : "  " + group, k);
        for (const auto& column : columns) {
          const Value* value = row.metrics.find(sentence(prefix, column[0], '@', k));
          out << std::setw(10)
              << (value != nullptr && value->is_number() ? fixed(value->as<double>(), 4) : "-");
        }
        out << '\n';
      }
    }
  }
}

}  // namespace drrec::cli
