#pragma once

#include <string>
#include <string_view>

#include "drrec/io/log/detail/fields.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec {

/// Reads a filter as a person types it: event=purchase,cart. A value with a comma in it needs double quotes.
inline Where parse_where(std::string_view text) {
  const std::size_t equals = text.find('=');
  detail::require<OptionError>(equals != std::string_view::npos && equals > 0,
                               "`where` needs COLUMN=A,B, such as event=purchase,cart, not ",
                               strings::shown(text));
  detail::FieldSplitter values(detail::commas);
  values.split(text.substr(equals + 1), true);
  return {std::string(text.substr(0, equals)), {values.row().fields.begin(), values.row().fields.end()}};
}

}  // namespace drrec
