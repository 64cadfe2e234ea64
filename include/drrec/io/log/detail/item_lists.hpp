#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/io/log/detail/fields.hpp"

/// Columns that hold several items in one value.
namespace drrec::detail {

inline bool is_bracketed(std::string_view text) {
  return (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('{') && text.ends_with('}'));
}

/// Appends the items of a list such as 7|9 or ['tea', 'jam'], and returns how many it has.
inline Size split_list(std::string_view text, std::string_view mark, Fields& items) {
  const std::size_t before = items.size();
  const bool bracketed = is_bracketed(text);
  if (bracketed) text = text.substr(1, text.size() - 2);
  for (std::size_t at = 0; (at = text.find_first_not_of(" \r\n", at)) < text.size();) {
    const bool quoted = bracketed && (text[at] == '"' || text[at] == '\'');
    const std::size_t close = quoted ? text.find(text[at], at + 1) : at;
    const std::size_t end = std::min(text.find(mark, close), text.size());
    std::string_view item = text.substr(at, end - at);
    while (!item.empty() && (item.back() == ' ' || is_line_end(item.back()))) item.remove_suffix(1);
    if (quoted && close == at + item.size() - 1) item = item.substr(1, item.size() - 2);
    if (!item.empty()) items.push_back(item);
    at = end + mark.size();
  }
  return static_cast<Size>(items.size() - before);
}

/// Rows with a history repeat events: each row of a session lists the items of its shorter rows, or the last
/// few of them. This finds what a row adds.
class SeenHistories {
 public:
  /// `row` has `earlier` items of history, and then its own. Returns how many at its start are not new.
  Size repeated(std::string_view user, const Fields& row, Size earlier) {
    const Index number = users_.add(user);
    if (number == std::ssize(sequences_)) sequences_.emplace_back();
    std::vector<Index>& known = sequences_[number];
    numbers_.clear();
    for (const std::string_view item : row) numbers_.push_back(items_.add(item));
    const Size old = overlap(known, earlier);
    known.insert(known.end(), numbers_.begin() + old, numbers_.end());
    return old;
  }

  /// An item of a row that was filtered out must not come back through a later row's history.
  void reject(std::string_view user, std::string_view item) {
    rejected_.add(sentence(user.size(), ' ', user, item));
  }
  [[nodiscard]] bool is_rejected(std::string_view user, std::string_view item) const {
    return rejected_.size() > 0 && rejected_.find(sentence(user.size(), ' ', user, item)) != no_index;
  }

 private:
  [[nodiscard]] Size overlap(std::span<const Index> known, Size earlier) const {
    const std::span<const Index> row = numbers_;
    const auto ends_with_first = [&](Size count) {
      return count <= std::ssize(known) && std::ranges::equal(known.last(count), row.first(count));
    };
    // Rows in another order repeat an earlier stretch. The search is bounded, so that time stays linear.
    const auto holds_first = [&](Size count) {
      const std::span<const Index> late = known.last(std::min<std::size_t>(known.size(), count + 1000));
      return count <= std::ssize(known) && (std::ranges::equal(known.first(count), row.first(count)) ||
                                            (earlier > 0 && std::search(late.begin(), late.end(), row.begin(),
                                                                        row.begin() + count) != late.end()));
    };
    if (earlier > 0 && ends_with_first(earlier)) return earlier;
    if (holds_first(std::ssize(row))) return std::ssize(row);
    if (holds_first(earlier)) return earlier;
    Size count = std::min(earlier, std::ssize(known));
    while (!ends_with_first(count)) --count;
    return count;
  }

  IdMap users_, items_, rejected_;
  std::vector<std::vector<Index>> sequences_;
  std::vector<Index> numbers_;
};

}  // namespace drrec::detail
