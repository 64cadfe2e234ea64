#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "drrec/io/log/detail/sniff/find_format.hpp"
#include "drrec/io/log/detail/sniff/values.hpp"

/// Finds the layout of a file from its first rows. It looks at the input without moving it.
namespace drrec::detail {

inline void sniff_matrix_market(const Input& input, const ReadOptions& options, Layout& layout) {
  const Sample rows = sample_rows(input.whole_lines(), blanks);
  if (rows.empty() || !is_matrix_market(rows[0].fields[0]) || rows[0].fields.size() != 5) {
    input.fail_file(
        "a MatrixMarket file starts with a line such as %%MatrixMarket matrix coordinate real general; add "
        "it, or check `format`");
  }
  const std::vector<std::string>& banner = rows[0].fields;
  const std::string values = lower_case(banner[3]);
  if (lower_case(banner[2]) != "coordinate" || lower_case(banner[4]) != "general" ||
      !is_among(values, {"pattern", "real", "integer"})) {
    input.fail_line(rows[0].line,
                    "the matrix must be coordinate, then real, integer or pattern, then general; save it as "
                    "a sparse matrix of users x items");
  }
  layout.report.notes.emplace_back("a MatrixMarket matrix");
  const std::vector<std::string> names(values == "pattern" ? 2 : 3);
  const Sample example{{std::vector<std::string>(names.size(), "2")}};
  sniff_columns(Columns(input, names, example), options, layout);
}

/// The columns are the keys of the objects at the start of the file, and then the keys inside their arrays.
/// The sample has the first element of an array, or a list in brackets for an array of earlier items.
inline void sniff_json_lines(const Input& input, const ReadOptions& options, Layout& layout) {
  const std::string_view start = line_content(input.text());
  layout.is_json_array = start.find('[') == start.find_first_not_of("\r\n");
  IdMap keys;
  Sample sample;
  JsonRow row;
  Index first_inner = 0;
  for (const bool inner : {false, true}) {
    first_inner = keys.size();
    std::string_view rest = input.whole_lines();
    for (Size line = 1; !rest.empty() && keys.size() <= Size{most_columns};) {
      const JsonPiece piece = next_json(rest, layout.is_json_array);
      rest.remove_prefix(piece.bytes);
      line += piece.lines;
      if (piece.object.empty() || (rest.empty() && !input.at_end())) continue;
      parse_json_line(row, piece.object, input, line - piece.lines);
      for (const JsonRow::Value& value : row.values()) {
        if (inner ? keys.size() < Size{most_columns} : value.array == no_index) keys.add(value.name);
      }
      if (!inner || sample.size() == sampled_rows) continue;
      std::vector<std::string>& fields = sample.emplace_back().fields;
      fields.resize(keys.size());
      for (const JsonRow::Value& value : row.values()) {
        const Index column = keys.find(value.name);
        if (column == no_index) continue;
        const bool is_list =
            value.array != no_index && name_rank(value.name, Role::history) > 0 && column < first_inner;
        if (value.element == 0 || is_list) fields[column] = is_list ? "[1, 2]" : value.text;
      }
    }
  }
  if (keys.size() == 0) input.fail_file("no line has a user and an item; it needs an object for each event");
  std::vector<std::string> names(keys.size());
  for (Index k = 0; k < keys.size(); ++k) names[k] = keys.id(k);
  layout.report.notes.emplace_back(layout.is_json_array ? "a JSON array" : "JSON Lines");
  sniff_columns(Columns(input, names, sample, first_inner), options, layout);
}

/// Lines such as "17:" divide a file into sections, and the ID that they give is in no column.
inline void require_no_sections(const Input& input, const TableShape& shape) {
  const std::string_view above = input.text().substr(0, shape.bytes_above);
  for (const Sample& rows : {sample_rows(above, shape.delimiter), shape.sample}) {
    for (const SampleRow& row : rows) {
      const std::string& field = row.fields[0];
      const bool is_title = row.line <= shape.lines_above && !parse_whole(field.substr(0, field.size() - 1));
      if (row.width > 1 || field.size() < 2 || !field.ends_with(':') || is_title) continue;
      input.fail_line(row.line, "lines of the form N:, such as ", shown(field),
                      ", start sections, and the rows below them lack that ID; write it into each row");
    }
  }
}

inline std::set<std::string> plain_names(const std::vector<std::string>& names) {
  std::set<std::string> plain;
  for (const std::string& name : names) plain.insert(plain_name(name));
  return plain;
}

/// `first` is the layout of the log's first file, if this is a later one.
inline void sniff_delimited(const Input& input, const ReadOptions& options, const Layout* first,
                            Layout& layout) {
  TableShape shape = find_table(input, options);
  static_cast<TextLayout&>(layout) = static_cast<const TextLayout&>(shape);
  if (shape.sample.empty() && input.at_end()) {
    layout.fault_if_alone =
        shape.header_line > 0
            ? "there is a header, and no rows"
            : (shape.titles.count > 0 ? "no row has both a user and an item" : "the file is empty");
    if (shape.header_line == 0 && shape.titles.count > 0)
      input.fail_file(layout.fault_if_alone, "; it needs a row for each event");
    return;
  }
  ReadReport& report = layout.report;
  const bool has_header = shape.header_line > 0,
             continues_table = first != nullptr && first->report.format != Format::lists;
  report.format = options.format ? *options.format
                                 : (continues_table ? Format::table : table_or_lists(input, shape, options));
  report.notes.push_back(
      sentence(report.format == Format::lists ? "lists of a user and that user's items" : "a table",
               ", separated by ", shape.delimiter.name,
               has_header ? sentence(", with a header on line ", shape.header_line) : ", with no header"));
  mention(report.notes, shape.titles, "line", "above the data skipped as a title or comment");
  require_sure_shape(input, shape, options, report.format);
  if (report.format == Format::lists) {
    if (!asks_for_columns(options)) return;
    input.fail_file(
        "lists with one user per line have no columns, times or ratings; leave out the options for those, "
        "or pass `format = table`");
  }
  if (shape.names.size() < 2) {
    input.fail_file(
        "no row has both a user and an item; separate them by a comma, a tab, a semicolon, a bar, spaces or "
        "::");
  }
  if (shape.writer == Writer::unknown) require_no_sections(input, shape);
  if (continues_table && (!has_header || filled_width(first->report.columns) == 0)) {
    if (has_header || shape.names.size() != first->report.columns.size())
      input.fail_file(
          "its columns are not those of the log's first file; make the files alike, or leave this one out");
    shape.names = first->report.columns;
  }
  if (continues_table && plain_names(shape.names) != plain_names(first->report.columns))
    report.warnings.emplace_back(
        "the columns are not the same as in the first file; check that it belongs to this log");
  layout.full_width = has_header ? filled_width(shape.names) : 0;
  for (const SampleRow& row : shape.sample) {
    if (!has_header && row.width <= shape.names.size())
      layout.full_width = std::max(layout.full_width, row.width);
  }
  sniff_columns(Columns(input, shape.names, shape.sample), options, layout);
}

/// The options that give this layout with nothing left to detect. A column goes by its name if it can, so
/// that they also suit a file with the columns in another order.
inline ReadOptions schema_of(const Layout& layout) {
  const ReadReport& report = layout.report;
  ReadOptions schema{report.format};
  if (report.format == Format::table || report.format == Format::lists) {
    schema.delimiter = layout.delimiter.name;
    schema.header = layout.header_line > 0;
    schema.skip_lines = layout.header_line > 0 ? layout.header_line - 1 : layout.lines_above;
  }
  if (report.format == Format::lists) return schema;
  const auto column = [&](Index c) {
    if (c == no_index) return std::string("none");
    const std::string& name = report.columns[c];
    const bool usable = !name.empty() && name != "none" && !parse_whole(name) && name == printable(name) &&
                        std::ranges::count(report.columns, name) == 1;
    return usable ? name : sentence(c + 1);
  };
  schema.user_column = column(report.user_column);
  schema.item_column = column(report.item_column);
  schema.time_column = column(report.time_column);
  schema.rating_column = column(report.rating_column);
  schema.history_column = column(report.history_column);
  if (report.weight_column != no_index) schema.weight_column = column(report.weight_column);
  if (report.event_column != no_index) schema.event_column = column(report.event_column);
  if (report.time_column != no_index) schema.time_of_day_column = column(report.time_of_day_column);
  if (layout.time_formats.size() == 1) schema.time_format = layout.time_formats[0];
  schema.list_separator =
      report.history_column != no_index ? layout.history_separator : layout.item_separator;
  if (schema.list_separator.empty()) schema.list_separator = "none";
  return schema;
}

/// A later file of a log must have the columns that were chosen in the `first`.
inline Layout sniff(const Input& input, ReadOptions options, const Layout* first = nullptr) {
  const std::string_view start = input.whole_lines();
  const bool is_own = writer_of(start) == Writer::drrec;
  options = completed(options, start.substr(0, is_own ? line_end(start) : 0));
  const bool lists_first = first != nullptr && first->report.format == Format::lists;
  if (first != nullptr && !lists_first) {
    for (const auto column : {&ReadOptions::user_column, &ReadOptions::item_column, &ReadOptions::time_column,
                              &ReadOptions::history_column}) {
      options.*column = first->report.schema.*column;
    }
    if (options.min_rating) options.rating_column = first->report.schema.rating_column;
    if (first->report.event_column == no_index) {
      options.event_column = "none";
    } else if (!options.target.empty()) {
      options.event_column = first->report.schema.event_column;
    }
    if (options.list_separator.empty() && first->history_separator.empty())
      options.list_separator = first->item_separator;
  }
  Layout layout;
  ReadReport& report = layout.report;
  report.file = input.name();
  report.is_own = is_own;
  report.format = options.format.value_or(format_by_first_lines(input.whole_lines()));
  if (report.format == Format::mtx) {
    sniff_matrix_market(input, options, layout);
  } else if (report.format == Format::jsonl) {
    sniff_json_lines(input, options, layout);
  } else {
    sniff_delimited(input, options, first, layout);
  }
  if (layout.fault_if_alone != nullptr) return layout;
  if (lists_first && report.format != Format::lists)
    input.fail_file(
        "the log's first file has lists, and this one does not seem to; make them alike, or pass `format`");
  report.schema = schema_of(layout);

  return layout;
}

}  // namespace drrec::detail
