#include "metrics_table.hpp"

#include <array>
#include <iomanip>

#include "console.hpp"

namespace drrec::cli {

void print_table(std::ostream& out, const std::vector<MetricsRow>& rows) {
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
      start_line(row.name, k);
      for (const auto& column : columns) {
        const Value& value = row.metrics[sentence(column[0], '@', k)];
        out << std::setw(10) << (value.is_number() ? fixed(value.as<double>(), 4) : "-");
      }
      out << '\n';
    }
  }
}

void describe(const CommonArguments& common, const std::string& path, const Holdout& holdout) {
  note(common, printable(path), ": ", holdout.queries().size(), " users to rank, ", holdout.new_users(),
       " of them not in training; ", holdout.unknown_items(), " pairs with an unknown item, ",
       holdout.seen_items(), " pairs seen before");
  if (holdout.truth().entries() == 0)
    warn(printable(path), ": none of its items is in training, so every metric is 0; check its columns");
  if (holdout.repeats_validation())
    warn(printable(path), ": these are the validation events, so the metrics are no independent test");
}

}  // namespace drrec::cli
