#pragma once

#include <algorithm>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/strings.hpp"
#include "drrec/data/id_map.hpp"
#include "drrec/io/log/detail/input.hpp"
#include "drrec/io/log/detail/tally.hpp"

namespace drrec::detail {

template <std::predicate<std::string_view> Test>
std::optional<std::string_view> first_id(const IdMap& ids, const Test& test) {
  for (Index number = 0; number < ids.size(); ++number) {
    if (test(ids.id(number))) return ids.id(number);
  }
  return std::nullopt;
}

/// A word among IDs that are numbers, as a row of totals, of units or of remarks leaves.
inline std::optional<std::string_view> word_among_numbers(const IdMap& ids) {
  Index words = 0;
  const auto is_word = [](std::string_view id) { return !is_digit(id[0]) && !parse_number(id); };
  if (ids.size() < 8 || first_id(ids, [&](std::string_view id) {
        return (is_word(id) && ++words > 2) || (is_digit(id[0]) && !parse_number(id));
      }))
    return std::nullopt;
  return first_id(ids, is_word);
}

/// Refuses IDs that a spreadsheet has rounded, and warns of others that are probably mistakes.
inline void check_odd_ids(const NamedFile& log, const IdMap& ids, const char* noun, bool keep_all_rows,
                          std::vector<std::string>& warnings) {
  const auto rounded = first_id(ids, [](std::string_view id) {
    return id.size() >= 5 && id.substr(id.size() - 4, 3) == "E+1" && parse_number(id);
  });
  if (rounded && !keep_all_rows)
    log.fail_file("the ", noun, ' ', shown(*rounded),
                  " was rounded by a spreadsheet, which merges IDs; export the column as text, or pass "
                  "`keep_all_rows`");
  const auto warn = [&](std::optional<std::string_view> id, const char* rest) {
    if (id) warnings.push_back(sentence("the ", noun, " ", shown(*id), " ", rest));
  };
  warn(word_among_numbers(ids), "is a word among numbers; if its row is a total or a remark, remove it");
  warn(first_id(ids, [](std::string_view id) { return line_end(id) < id.size(); }),
       "holds a line end; check the quotes");
}

}  // namespace drrec::detail
