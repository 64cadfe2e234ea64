#pragma once

#include <string>
#include <vector>

#include "drrec/data/detail/choices.hpp"
#include "drrec/io/log/detail/fields.hpp"
#include "drrec/io/log/read_options.hpp"

/// What sniffing hands to the readers. They follow it strictly, and guess nothing.
namespace drrec::detail {

inline constexpr std::size_t most_columns = 10'000;

/// `write_log` quotes whatever needs it, and may write any ID, so its files are read without the allowances
/// for malformed exports.
enum class Writer { unknown, drrec };

struct TextLayout {
  Delimiter delimiter = blanks;
  std::string header;  ///< Its text, if there is one.
  Size header_line = 0;
  std::size_t bytes_above = 0;  ///< What stands above the first row, the header included.
  Size lines_above = 0;
  Writer writer = Writer::unknown;
};

struct Layout : TextLayout {
  ReadReport report;           ///< The format, the columns and their roles, and the remarks so far.
  std::size_t full_width = 0;  ///< A row with fewer fields is short.

  std::vector<Index> where_columns;
  std::vector<std::pair<SignKind, Index>> signs;  ///< The columns that can show that a row is no choice.
  Index person_column = no_index;                 ///< One that tells people apart, such as an e-mail address.
  Index rival_column = no_index;  ///< One with a better name for the user, whose first rows are mostly empty.

  /// The format of the times. There are two if the first rows leave the order of day and month open.
  std::vector<std::string> time_formats;

  std::string item_separator, history_separator;  ///< Empty if the column does not hold lists.

  std::optional<double> min_rating;
  bool skips_placeholders = false;  ///< Whether an ID such as NULL or (not set) means that there is none.
  bool is_json_array = false;

  /// Set for a file with no rows, which is an error unless the log has other files.
  const char* fault_if_alone = nullptr;
};

}  // namespace drrec::detail
