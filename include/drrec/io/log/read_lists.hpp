#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/data/similar_ids.hpp"
#include "drrec/io/log/detail/sniff/table_shape.hpp"

namespace drrec {
namespace detail {

struct ListColumns {
  std::size_t user, item, order;
  bool by_score;  ///< The order is that of falling scores, not of rising ranks.
};

inline ListColumns list_columns(const Input& input, const std::vector<std::string>& names) {
  const auto surest = [&](Role role) {
    const auto best =
        std::ranges::max_element(names, {}, [&](const auto& name) { return name_rank(name, role); });
    return best != names.end() && name_rank(*best, role) > 0 ? best : names.end();
  };
  const auto named = [&](std::string_view wanted) {
    return std::ranges::find_if(names, [&](const auto& name) { return plain_name(name) == wanted; });
  };
  const auto user = surest(Role::user), item = surest(Role::item), rank = named("rank");
  const auto order = rank != names.end() ? rank : named("score");
  if (user == names.end() || item == names.end() || order == names.end()) {
    input.fail_file("lists need a header that names the columns user, item, and rank or score");
  }
  const auto number = [&](auto column) { return static_cast<std::size_t>(column - names.begin()); };
  return {number(user), number(item), number(order), rank == names.end()};
}

struct ListEntry {
  Index user, item;
  double place;
  Size line;
};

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

/// Reads ranked lists: delimited text whose header names a user, an item, and a rank or a score. Equal scores
/// keep the file's order. New IDs are added to `ids`, and the result has a row for each of its users.
inline Csr read_lists(const std::filesystem::path& path, Ids& ids) {
  detail::Input input(path);
  const detail::TableShape shape = detail::find_table(input);
  const detail::ListColumns at = detail::list_columns(input, shape.names);
  input.pass(shape.bytes_above, shape.lines_above);
  Ids grown = ids;
  std::vector<detail::ListEntry> entries;
  for (detail::TextRows rows(input, shape.delimiter, shape.header); rows.next();) {
    const detail::Fields& fields = rows.fields();
    if (detail::filled_width(fields) > shape.names.size()) {
      input.fail_line(rows.line(), "this row has more fields than the header; put quotes around those with ",
                      shape.delimiter.name);
    }
    const auto field = [&](std::size_t column) {
      if (column < fields.size() && !fields[column].empty()) return fields[column];
      input.fail_line(rows.line(), "this row has no ", detail::shown(shape.names[column]), "; fill it in");
    };
    const auto number = detail::parse_number(field(at.order));
    if (!number)
      input.fail_line(rows.line(), detail::shown(field(at.order)), " is not a rank or a finite score");
    entries.push_back({detail::match_or_add(grown.users, field(at.user)),
                       detail::match_or_add(grown.items, field(at.item)), at.by_score ? -*number : *number,
                       rows.line()});
  }
  if (entries.empty()) input.fail_file("it has a header and no lists");
  std::vector<Index> users, items;
  for (const detail::ListEntry& entry : entries) {
    users.push_back(entry.user);
    items.push_back(entry.item);
  }
  for (const auto& fault : {detail::broken_join(grown.users, ids.users.size(), users, "user"),
                            detail::broken_join(grown.items, ids.items.size(), items, "item")}) {
    if (fault) input.fail_file(*fault);
  }
  Csr lists = detail::ordered_lists(input, std::move(entries), grown, at.by_score);
  ids = std::move(grown);
  return lists;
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
