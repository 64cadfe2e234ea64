#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/data/detail/taken.hpp"
#include "drrec/io/log/detail/time_column.hpp"
#include "drrec/io/log/detail/type_column.hpp"

namespace drrec::detail {

/// Collects the rows that are no choice of their user's. They are only evidence, so one whose time cannot be
/// read, or whose user or item has no event, is dropped without a word.
class DeclinedRows {
 public:
  struct Row {
    std::string_view user, item, type;
    std::optional<std::string_view> time;
  };

  explicit DeclinedRows(const TimeColumn& times) : format_(times) {}

  void add(const Row& row) {
    if (rows_.size() == std::numeric_limits<Index>::max()) return;
    if (row.time) {
      const auto readings = format_.readings(*row.time);
      for (const std::size_t n : {0, 1}) times_.at(n).push_back(readings.at(n).value_or(unreadable));
    }
    rows_.users.push_back(ids_.users.add(row.user));
    rows_.items.push_back(ids_.items.add(row.item));
    types_.add(row.type);
  }

  void end_file() { rows_.file_ends.push_back(rows_.size()); }

  /// The rows within the options' span of time, numbered by `ids`. Null if there are none.
  DRREC_COLD std::shared_ptr<const Log> finish(const Ids& ids, const ReadOptions& options) && {
    if (types_.is_past_limit()) return nullptr;
    rows_.times = std::move(times_.at(format_.right_reading()));
    rows_.types = std::move(types_).take();
    rows_.user_count = ids.users.size();
    rows_.item_count = ids.items.size();
    for (Index& user : rows_.users) user = ids.users.match(ids_.users.id(user));
    for (Index& item : rows_.items) item = ids.items.match(ids_.items.id(item));
    const Time since = options.since.value_or(unreadable + 1),
               until = options.until.value_or(std::numeric_limits<Time>::max());
    keep_events(rows_, [&](Index e) {
      return rows_.users[e] != no_index && rows_.items[e] != no_index &&
             (rows_.times.empty() || (rows_.times[e] >= since && rows_.times[e] < until));
    });
    drop_marked(rows_, overlap_of_files(rows_));
    return rows_.size() > 0 ? std::make_shared<Log>(std::move(rows_)) : nullptr;
  }

 private:
  static constexpr Time unreadable = std::numeric_limits<Time>::min();

  const TimeColumn& format_;
  Ids ids_;
  Log rows_;
  std::array<std::vector<Time>, 2> times_;  ///< As in `TimeColumn::readings`.
  TypeColumn types_;
};

}  // namespace drrec::detail
