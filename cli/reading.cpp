#include "reading.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "commands.hpp"
#include "doubts.hpp"
#include "drrec/io/log/parse_where.hpp"
#include "heartbeat.hpp"

namespace drrec::cli {
namespace {

std::optional<DateOrder> date_order_of(const ReadArguments& a) {
  if (!a.date_order) return std::nullopt;
  return a.date_order == "dmy" ? DateOrder::day_first : DateOrder::month_first;
}

/// The options that describe a file, without the filters.
ReadOptions layout_options(const ReadArguments& a) {
  ReadOptions options{.header = a.header,
                      .user_column = a.user_column,
                      .item_column = a.item_column,
                      .time_column = a.time_column,
                      .rating_column = a.rating_column,
                      .date_order = date_order_of(a),
                      .weight_column = a.weight_column,
                      .delimiter = a.delimiter,
                      .skip_lines = a.skip_lines,
                      .time_format = a.time_format,
                      .time_of_day_column = a.time_of_day_column,
                      .history_column = a.history_column,
                      .list_separator = a.list_separator};
  if (a.format)
    options.format = static_cast<Format>(std::ranges::find(format_names, *a.format) - format_names.begin());
  return options;
}

ReadOptions read_options(const ReadArguments& a, bool sequence) {
  ReadOptions options = layout_options(a);
  for (const std::string& where : a.where) options.where.push_back(parse_where(where));
  options.min_rating = a.min_rating;
  options.since = time_of("--since", a.since, a);
  options.until = time_of("--until", a.until, a);
  options.min_count = a.min_count;
  options.prefer_lists = sequence;
  return options;
}

Json schema_json(const ReadOptions& schema) {
  Json flags = Json::object();
  for (const auto& [option, value] : schema_values(schema)) flags[flag_of(option).substr(2)] = json_of(value);
  return flags;
}

}  // namespace

Reader::Reader(const CommonArguments& common, const ReadArguments& arguments, bool sequence)
    : common_(common),
      options_(read_options(arguments, sequence)),
      read_(compiled::reader_on(common.machine.ranks)) {}

LogFile Reader::training(const Paths& log, Ids& ids) {
  LogFile file = read(log, ids, options_);
  for (const std::string& doubt : compiled::doubts_of(file.log, common_.machine.ranks))
    file.report.warnings.push_back(with_flags(doubt));
  return told(std::move(file));
}

LogFile Reader::held_out(const Paths& log, Ids& ids, bool weighted) {
  ReadOptions options = options_;
  options.min_count = 1;
  if (!reports_.empty()) options.until.reset();
  if (!weighted) options.weight_column.clear();
  LogFile file = read(log, ids, options);
  for (const std::string& name : file.report.files) {
    const auto has_it = [&](const std::string& other) {
      std::error_code error;
      return std::filesystem::equivalent(name, other, error);
    };
    if (reports_.empty() || reports_.front().files.size() < 2 ||
        std::ranges::none_of(reports_.front().files, has_it))
      continue;
    file.report.warnings.push_back(
        sentence(name, " is also among the files of ", reports_.front().file, "; name each log's own files"));
    break;
  }
  return told(std::move(file));
}

LogFile Reader::later(const Paths& log, Ids& ids, bool weighted) {
  if (options_.min_count > 1) warn("--min-count has no effect on new events");
  options_.may_be_empty = true;
  return held_out(log, ids, weighted);
}

LogFile Reader::read(const Paths& log, Ids& ids, ReadOptions options) {
  require<OptionError>(std::ranges::count(log, "-") == 0 || !std::exchange(input_read_, true),
                       "standard input can be read only once; name a file for the others");
  options.on_progress = progress_of(common_, "reading " + log_name(log));
  LogFile file = read_(log, ids, options);
  for (auto* lines : {&file.report.notes, &file.report.warnings}) {
    for (std::string& line : *lines) line = with_flags(line);
  }
  return file;
}

LogFile Reader::told(LogFile file) {
  const ReadReport& report = reports_.emplace_back(file.report);
  for (const std::string& line : report.notes) {
    if (prints_notes_) note(common_, report.file, ": ", line);
  }
  for (const std::string& line : report.warnings) warn(report.file, ": ", line);
  if (prints_notes_)
    note(common_, report.file, ": ", describe_counts(counts_of(file.log, common_.machine.ranks)));
  return file;
}

Json Reader::to_json() const {
  Json files = Json::array();
  for (const ReadReport& report : reports_) files.push_back(cli::to_json(report));
  return files;
}

std::optional<Time> time_of(const char* flag, const std::optional<std::string>& text,
                            const ReadArguments& reading) try {
  return text ? std::optional(parse_time(*text, date_order_of(reading))) : std::nullopt;
} catch (const OptionError& error) {
  throw OptionError(sentence(flag, ": ", error.what()));
}

Json flags_of(const ReadArguments& a) {
  Json flags = schema_json(layout_options(a));
  for (const auto& [flag, text] :
       {std::pair("date-order", a.date_order), {"since", a.since}, {"until", a.until}}) {
    if (text) flags[flag] = json_text(*text);
  }
  for (const std::string& where : a.where) flags["where"].push_back(json_text(where));
  if (a.min_rating) flags["min-rating"] = *a.min_rating;
  if (a.min_count > 1) flags["min-count"] = a.min_count;
  return flags;
}

std::string schema_flags(const ReadOptions& schema) {
  std::string text;
  for (const auto& [option, value] : schema_values(schema)) {
    text += text.empty() ? "" : " ";
    if (option == "header") {
      text += schema.header == true ? "--header" : "--no-header";
    } else {
      text += sentence(flag_of(option), value.text().starts_with('-') ? '=' : ' ',
                       shell_word(printable(value.text())));
    }
  }
  return text;
}

Json to_json(const ReadReport& report) {
  const auto number = [](Index column) { return column == no_index ? Json() : Json(column + 1); };
  Json names = Json::array();
  for (const std::string& name : report.columns) names.push_back(json_text(name));
  Json json{{"file", report.file},
            {"format", format_names.at(static_cast<std::size_t>(report.format))},
            {"columns", names},
            {"user_column", number(report.user_column)},
            {"item_column", number(report.item_column)},
            {"time_column", number(report.time_column)},
            {"time_of_day_column", number(report.time_of_day_column)},
            {"rating_column", number(report.rating_column)},
            {"weight_column", number(report.weight_column)},
            {"history_column", number(report.history_column)},
            {"files", report.files},
            {"schema", schema_json(report.schema)},
            {"skipped_rows", report.skipped_rows},
            {"first_skipped_line", report.skipped_rows > 0 ? Json(report.first_skipped_line) : Json()},
            {"removed_by",
             {{"where", report.removed_by_where},
              {"min_rating", report.removed_by_min_rating},
              {"since", report.removed_by_since},
              {"min_count", report.removed_by_min_count}}},
            {"notes", report.notes},
            {"warnings", report.warnings}};
  if (report.removed_by_until > 0) json["removed_by"]["until"] = report.removed_by_until;
  return json;
}

Json counts_of(const Log& log, const Ranks& ranks) {
  const compiled::LogCounts counts = compiled::counts_of(log, ranks);
  return {{"users", counts.users}, {"items", counts.items}, {"events", counts.events}};
}

std::string describe_counts(const Json& counts) {
  return counted(counts["users"].get<Size>(), "user") + ", " + counted(counts["items"].get<Size>(), "item") +
         ", " + counted(counts["events"].get<Size>(), "event");
}

}  // namespace drrec::cli
