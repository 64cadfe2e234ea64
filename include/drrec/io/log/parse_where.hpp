#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "drrec/io/log/detail/fields.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec {

namespace detail {

/// An operator comes before its own prefix, as <= before <, so the first match is the longest.
inline constexpr std::array<std::pair<std::string_view, Where::Test>, 6> where_operators{
    {{"!=", Where::Test::not_equal},
     {"<=", Where::Test::at_most},
     {">=", Where::Test::at_least},
     {"=", Where::Test::equal},
     {"<", Where::Test::less},
     {">", Where::Test::greater}}};

}  // namespace detail

/// Reads a filter as a person types it: event=purchase,cart, country!=France or quantity>0. A value with a
/// comma in it needs double quotes. A message names `option`.
inline Where parse_where(std::string_view text, const char* option = "where") {
  using Test = Where::Test;

  const std::size_t at = std::min(text.find("!="), text.find_first_of("=<>"));
  for (const auto& [mark, test] : detail::where_operators) {
    if (at == 0 || at >= text.size() || !text.substr(at).starts_with(mark)) continue;
    const std::string_view column = text.substr(0, at), rest = text.substr(at + mark.size());
    // A second operator would pass for a value that no row has, and so for a filter that keeps everything.
    if (test != Test::equal && rest.substr(0, rest.find('"')).find_first_of("=<>") != std::string_view::npos)
      break;
    detail::FieldSplitter values(detail::commas);
    values.split(rest, true);
    return {std::string(column.substr(0, column.find_last_not_of(' ') + 1)),
            {values.row().fields.begin(), values.row().fields.end()},
            test};
  }
  detail::fail<OptionError>('`', option,
                            "` needs one test: COLUMN=A,B, COLUMN!=A,B, or <, <=, > or >= and a number, not ",
                            strings::shown(text));
}

}  // namespace drrec
