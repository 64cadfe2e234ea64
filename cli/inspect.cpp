#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <new>

#include "commands.hpp"
#include "drrec/data/degrees.hpp"
#include "reading.hpp"

namespace drrec::cli {
namespace {

constexpr std::array<std::pair<const char*, double>, 7> quantiles{
    {{"min", 0}, {"p25", 0.25}, {"median", 0.5}, {"p75", 0.75}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};

Json quantiles_of(const Degrees& degrees) {
  Json values;
  for (const auto& [name, share] : quantiles) values[name] = degrees.quantile(share);
  return values;
}

Json summary_of(const Log& log) {
  const Degrees users(log.users, log.user_count), items(log.items, log.item_count);
  Json summary = counts_of(log);
  summary["pairs"] =
      Csr::from_pairs(log.user_count, log.item_count, log.users, log.items).without_repeats().entries();
  summary["first_time"] = log.times.empty() ? Json() : Json(format_time(std::ranges::min(log.times)));
  summary["last_time"] = log.times.empty() ? Json() : Json(format_time(std::ranges::max(log.times)));
  summary["user_degrees"] = quantiles_of(users);
  summary["item_degrees"] = quantiles_of(items);
  summary["popularity"] = {{"gini", items.gini()},
                           {"top_1_percent", items.top_share(0.01)},
                           {"top_20_percent", items.top_share(0.2)}};
  return summary;
}

void print(std::ostream& out, const ReadReport& report, const Json& summary) {
  const auto line = [&](const char* label) -> std::ostream& { return labelled(out, label, 16); };
  for (const std::string& text : report.notes)
    line(&text == &report.notes.front() ? "read as" : "") << text << '\n';
  if (std::ranges::any_of(report.columns, [](const std::string& name) { return !name.empty(); })) {
    line("columns");
    for (std::size_t c = 0; c < report.columns.size(); ++c)
      out << (c > 0 ? ", " : "") << c + 1 << ' ' << shown(report.columns[c]);
    out << '\n';
  }
  line("schema") << schema_flags(report.schema) << '\n';
  line("counts") << describe_counts(summary) << ", " << counted(summary["pairs"].get<Size>(), "distinct pair")
                 << '\n';
  line("skipped rows") << report.skipped_rows;
  out << (report.skipped_rows > 0 ? ", first on line " + std::to_string(report.first_skipped_line) : "")
      << '\n';
  if (summary["first_time"].is_string()) {
    line("time span") << summary["first_time"].get<std::string>() << " to "
                      << summary["last_time"].get<std::string>() << '\n';
  }
  const Json& skew = summary["popularity"];
  line("popularity") << std::fixed << std::setprecision(2) << "Gini " << skew["gini"].get<double>()
                     << std::setprecision(0) << "; the top 1% of items have "
                     << 100 * skew["top_1_percent"].get<double>() << "% of the events, the top 20% have "
                     << 100 * skew["top_20_percent"].get<double>() << "%\n\n";
  line("events");
  for (const auto& quantile : quantiles) out << std::setw(9) << quantile.first;
  for (const auto& [label, key] :
       {std::pair("of a user", "user_degrees"), std::pair("of an item", "item_degrees")}) {
    out << '\n';
    line(label);
    for (const Json& value : summary[key]) out << std::setw(9) << value.get<Index>();
  }
  out << '\n';
}

/// A safetensors file starts with a length in 8 bytes, and then a JSON object. No text does.
bool is_model_file(const std::string& path) {
  using namespace std::string_view_literals;
  std::error_code error;
  std::string start(9, ' ');
  if (std::filesystem::is_regular_file(path, error))
    std::ifstream(path, std::ios::binary).read(start.data(), 9);
  return start.ends_with("\0\0\0\0{"sv);
}

}  // namespace

int inspect(const CommonArguments& common, const InspectArguments& arguments) try {
  if (arguments.log.size() == 1 && is_model_file(arguments.log[0]))
    return inspect_model(common, arguments.log[0]);
  Ids ids;
  Reader reader(common, arguments.reading);
  reader.keep_notes_back();  // They are among the results.
  const LogFile file = reader.training(arguments.log, ids);
  Json summary = summary_of(file.log);
  if (common.json) {
    summary.update(to_json(file.report));
    std::cout << summary.dump() << '\n';
  } else {
    print(std::cout, file.report, summary);
  }
  return 0;
} catch (const std::bad_alloc&) {
  throw Error(
      sentence(log_name(arguments.log),
               ": out of memory; this needs about 40 MB for a million events; keep fewer with --where or "
               "--min-rating"));
}

}  // namespace drrec::cli
