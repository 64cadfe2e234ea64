#include "reading.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "commands.hpp"
#include "compiled_reader.hpp"
#include "drrec/io/log/parse_where.hpp"

namespace drrec::cli {
namespace {

/// In the order of `Format`.
constexpr std::array<std::string_view, 4> format_names{"table", "lists", "mtx", "jsonl"};

ReadOptions read_options(const ReadArguments& a, bool sequence) {
  ReadOptions options{.header = a.header,
                      .user_column = a.user_column,
                      .item_column = a.item_column,
                      .time_column = a.time_column,
                      .rating_column = a.rating_column,
                      .min_rating = a.min_rating,
                      .min_count = a.min_count,
                      .prefer_lists = sequence,
                      .weight_column = a.weight_column};
  if (a.format)
    options.format = static_cast<Format>(std::ranges::find(format_names, *a.format) - format_names.begin());
  if (a.date_order)
    options.date_order = a.date_order == "dmy" ? DateOrder::day_first : DateOrder::month_first;
  for (const std::string& where : a.where) options.where.push_back(parse_where(where));
  try {
    if (a.since) options.since = parse_time(*a.since, options.date_order);
  } catch (const OptionError& error) {
    throw OptionError(sentence("--since: ", error.what()));
  }
  return options;
}

Size count_distinct(const std::vector<Index>& numbers, Index bound) {
  std::vector<char> seen(bound);
  for (const Index number : numbers) seen[number] = 1;
  return std::ranges::count(seen, 1);
}

/// A held-out file may well look like this. In a training log it means that a column is not what it seems.
void warn_of_nothing_to_learn(LogFile& file) {
  const Log& log = file.log;
  if (log.size() < 20) return;
  const Size users = count_distinct(log.users, log.user_count),
             items = count_distinct(log.items, log.item_count);
  if (users == log.size()) {
    file.report.warnings.emplace_back(
        "no user has a second event; check --user-column, and that a row holds one item");
  } else if (users == 1 || items == 1) {
    file.report.warnings.emplace_back(users == 1 ? "there is only one user; check --user-column"
                                                 : "there is only one item; check --item-column");
  }
}

}  // namespace

Reader::Reader(const CommonArguments& common, const ReadArguments& arguments, bool sequence)
    : common_(common), options_(read_options(arguments, sequence)) {}

LogFile Reader::training(const std::string& path, Ids& ids) {
  LogFile file = read(path, ids, options_);
  warn_of_nothing_to_learn(file);
  return told(std::move(file));
}

LogFile Reader::held_out(const std::string& path, Ids& ids, bool weighted) {
  ReadOptions options = options_;
  options.min_count = 1;
  if (!weighted) options.weight_column.clear();
  return told(read(path, ids, options));
}

LogFile Reader::read(const std::string& path, Ids& ids, const ReadOptions& options) {
  require<OptionError>(path != "-" || !std::exchange(input_read_, true),
                       "standard input can be read only once; name a file for the others");
  LogFile file = compiled::read(path, ids, options);
  for (auto* lines : {&file.report.notes, &file.report.warnings}) {
    for (std::string& line : *lines) line = with_flags(line);
  }
  return file;
}

LogFile Reader::told(LogFile file) {
  const ReadReport& report = reports_.emplace_back(file.report);
  for (const std::string& line : report.notes) note(common_, report.file, ": ", line);
  for (const std::string& line : report.warnings) warn(report.file, ": ", line);
  note(common_, report.file, ": ", describe_counts(counts_of(file.log)));
  return file;
}

Json Reader::to_json() const {
  Json files = Json::array();
  for (const ReadReport& report : reports_) files.push_back(cli::to_json(report));
  return files;
}

Json to_json(const ReadReport& report) {
  const auto number = [](Index column) { return column == no_index ? Json() : Json(column + 1); };
  Json names = Json::array();
  for (const std::string& name : report.columns) names.push_back(json_text(name));
  return {{"file", report.file},
          {"format", format_names.at(static_cast<std::size_t>(report.format))},
          {"columns", names},
          {"user_column", number(report.user_column)},
          {"item_column", number(report.item_column)},
          {"time_column", number(report.time_column)},
          {"time_of_day_column", number(report.time_of_day_column)},
          {"rating_column", number(report.rating_column)},
          {"weight_column", number(report.weight_column)},
          {"skipped_rows", report.skipped_rows},
          {"first_skipped_line", report.skipped_rows > 0 ? Json(report.first_skipped_line) : Json()},
          {"removed_by",
           {{"where", report.removed_by_where},
            {"min_rating", report.removed_by_min_rating},
            {"since", report.removed_by_since},
            {"min_count", report.removed_by_min_count}}},
          {"notes", report.notes},
          {"warnings", report.warnings}};
}

Json counts_of(const Log& log) {
  return {{"users", count_distinct(log.users, log.user_count)},
          {"items", count_distinct(log.items, log.item_count)},
          {"events", log.size()}};
}

std::string describe_counts(const Json& counts) {
  return counted(counts["users"].get<Size>(), "user") + ", " + counted(counts["items"].get<Size>(), "item") +
         ", " + counted(counts["events"].get<Size>(), "event");
}

}  // namespace drrec::cli
