#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/data/similar_ids.hpp"
#include "drrec/io/log/detail/side_table.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec {
namespace detail {

struct ListEntry {
  Index user, item;
  double place;
  Size line;
  Time made;
};

/// Keeps each user's latest list of those that were made by then. Its rows may have been written at several
/// times within a minute, as long as no item and no rank comes twice.
DRREC_COLD inline void keep_latest(std::vector<ListEntry>& entries, Time by, bool by_score) {
  std::erase_if(entries, [&](const ListEntry& entry) { return entry.made > by; });
  std::ranges::stable_sort(entries, std::greater(),
                           [](const ListEntry& e) { return std::pair(e.user, e.made); });
  std::vector<ListEntry> kept;
  std::set<Index> items;
  std::set<double> ranks;
  Time earliest = 0;  // Of the rows that may still join the user's list.
  for (auto first = entries.begin(), end = first; first != entries.end(); first = end) {
    const bool is_latest = kept.empty() || kept.back().user != first->user;
    if (is_latest) {
      items.clear();
      ranks.clear();
      earliest = first->made - 60 * one_second;
    }
    bool joins = first->made >= earliest;
    for (; end != entries.end() && end->user == first->user && end->made == first->made; ++end)
      joins = joins && items.insert(end->item).second && (by_score || ranks.insert(end->place).second);
    if (is_latest || joins) kept.insert(kept.end(), first, end);
    if (!joins) earliest = first->made;
  }
  entries = std::move(kept);
}

inline Csr ordered_lists(const Input& input, std::vector<ListEntry> entries, const Ids& ids, bool by_score) {
  std::ranges::stable_sort(entries, {}, [](const ListEntry& e) { return std::pair(e.user, e.place); });
  std::vector<Index> users, items, last_user(ids.items.size(), no_index);
  for (const ListEntry& entry : entries) {
    const auto refuse = [&](const std::string& what) {
      input.fail_line(entry.line, "the list of user ", shown(ids.users.id(entry.user)), " has ", what,
                      " twice; give each user one list");
    };
    if (std::exchange(last_user[entry.item], entry.user) == entry.user)
      refuse("item " + shown(ids.items.id(entry.item)));
    if (!by_score && !users.empty() && users.back() == entry.user && (&entry - 1)->place == entry.place)
      refuse("this rank");
    users.push_back(entry.user);
    items.push_back(entry.item);
  }
  return Csr::from_pairs(ids.users.size(), ids.items.size(), users, items);
}

}  // namespace detail

/// Picks among the lists of a file that says when each was made.
struct ListsAsOf {
  Time time = 0;  ///< Each user gets their latest list up to and including this time.
  std::optional<DateOrder> date_order = {};  ///< As in `ReadOptions`.
  bool has_times =
      false;  ///< `read_lists` sets it if the file has a column of times. If not, all lists count.
};

/// Reads ranked lists: delimited text whose header names a user, an item, and a rank or a score. Equal scores
/// keep the file's order. New IDs are added to `ids`, and the result has a row for each of its users.
inline Csr read_lists(const std::filesystem::path& path, Ids& ids, ListsAsOf* as_of = nullptr) {
  detail::SideTable table(path);
  const detail::Input& input = table.input;
  const Index user = table.best([](const auto&name) { return name_rank(name, detail::Role::user); }),
              item = table.best([](const auto&name) { return name_rank(name, detail::Role::item); }),
              rank = table.best([](const auto&name) { return detail::plain_name(name) == "rank"; }),
              order = rank != no_index
                          ? rank
                          : table.best([](const auto&name) { return detail::plain_name(name) == "score"; });
  if (std::min({user, item, order}) == no_index)
    input.fail_file("lists need a header that names the columns user, item, and rank or score");
  const Index made = table.best([&](const auto& name) {
    return as_of == nullptr ? 0
                            : (detail::plain_name(name) == "start" ? 1 : name_rank(name, detail::Role::time));
  });
  const auto time_in = [&](std::string_view text, Size line) {
    try {
      const Time time = parse_time(text, as_of->date_order);
      detail::require<OptionError>(
          time >= detail::least_likely_time || as_of->time < detail::least_likely_time, detail::shown(text),
          " would be seconds since 1970; write the date as 2024-01-31");
      return time;
    } catch (const OptionError& error) {
      input.fail_line(line, error.what());
    }
  };
  Ids grown = ids;
  std::vector<detail::ListEntry> entries;
  std::vector<Index> users, items;
  table.read([&](const detail::Fields& row, Size line) {
    for (const Index column : {user, item, order}) {
      if (row[column].empty())
        input.fail_line(line, "this row has no ", detail::shown(table.shape.names[column]), "; fill it in");
    }
    const auto number = detail::parse_number(row[order]);
    if (!number) input.fail_line(line, detail::shown(row[order]), " is not a rank or a finite score");
    users.push_back(detail::match_or_add(grown.users, row[user]));
    items.push_back(detail::match_or_add(grown.items, row[item]));
    entries.push_back({users.back(), items.back(), order == rank ? *number : -*number, line,
                       made != no_index ? time_in(row[made], line) : 0});
  });
  if (entries.empty()) input.fail_file("it has a header and no lists");
  for (const auto& fault : {detail::broken_join(grown.users, ids.users.size(), users, "user"),
                            detail::broken_join(grown.items, ids.items.size(), items, "item")}) {
    if (fault) input.fail_file(*fault);
  }
  if (made != no_index) {
    as_of->has_times = true;
    detail::keep_latest(entries, as_of->time, order != rank);
  }
  Csr lists = detail::ordered_lists(input, std::move(entries), grown, order != rank);
  ids = std::move(grown);
  return lists;
}

/// Rows of a user and an item, as they were written.
struct Pairs {
  std::vector<std::string> users = {};  ///< The user of each row.
  std::vector<std::string> items = {};  ///< Its item.
};

/// Reads delimited text whose header names a user and an item, or that has only those two columns. Each row
/// is kept, also if a field is empty.
DRREC_COLD inline Pairs read_pairs(const std::filesystem::path& path) {
  detail::SideTable table(path);
  const bool is_bare = table.shape.header.empty() && table.shape.names.size() == 2;
  const Index user = is_bare
                         ? 0
                         : table.best([](const auto&name) { return name_rank(name, detail::Role::user); }),
              item = is_bare
                         ? 1
                         : table.best([](const auto&name) { return name_rank(name, detail::Role::item); });
  if (user == no_index || item == no_index || user == item)
    table.input.fail_file(
        "pairs need a header that names the columns user and item, or only those two columns");
  Pairs pairs;
  table.read([&](const detail::Fields& row, Size /*line*/) {
    pairs.users.emplace_back(row[user]);
    pairs.items.emplace_back(row[item]);
  });
  return pairs;
}

/// Reads a file with one ID on each line.
inline std::vector<std::string> read_ids(const std::filesystem::path& path) {
  detail::Input input(path);
  std::vector<std::string> ids;
  for (detail::TextRows rows(input, detail::tabs); rows.next();) {
    if (detail::filled_width(rows.fields()) > 1)
      input.fail_line(rows.line(), "this row has several columns; keep one ID on each line");
    ids.emplace_back(rows.fields()[0]);
  }
  return ids;
}

}  // namespace drrec
