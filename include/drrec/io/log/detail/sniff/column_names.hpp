#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/io/log/detail/layout.hpp"

/// The usual names of columns.
namespace drrec::detail {

enum class Role { user, item, time, rating, history };

/// A name in lower case, without punctuation or the type that RecBole or MongoDB adds: `User_ID:token` is
/// `userid`.
inline std::string plain_name(std::string_view name) {
  for (const std::string_view type : {":token", ":token_seq", ":float", ".$oid", ".$date"}) {
    if (lower_case(name).ends_with(type)) name.remove_suffix(type.size());
  }
  std::string plain;
  for (const char c : lower_case(name)) {
    if (is_digit(c) || (c >= 'a' && c <= 'z') || (c & 0x80) != 0) plain += c;
  }
  // The no-break space, which text copied from a web page has.
  for (std::size_t at = 0; (at = plain.find("\xC2\xA0", at)) != std::string::npos;) plain.erase(at, 2);
  return plain;
}

inline constexpr std::size_t longest_usual_name = 64;

inline bool is_history_name(std::string_view plain) {
  const auto has = [&](std::string_view part) { return plain.find(part) != std::string_view::npos; };
  const bool of_items = has("item") || has("product") || has("movie") || has("click");
  return is_among(plain, {"history", "hist", "sequence", "seq", "itemidlist", "itemlist"}) ||
         (of_items && !has("neg") && !has("cand") && (has("seq") || has("hist") || has("prev")));
}

/// These are dates of an item or of a user, or numbers that only look like times.
inline bool is_no_event_time(std::string_view plain) {
  return has_any(plain,
                 {"release", "birth", "publi", "signup", "regist", "joindate", "phone", "isbn", "code"});
}

inline int time_name_rank(std::string_view name) {
  const std::string plain = plain_name(name);
  const auto is = [&](Names names) { return is_among(plain, names); };
  if (is({"timestamp", "ts", "datetime", "unixtime", "unixreviewtime", "epoch", "eventtime", "eventtimestamp",
          "timems", "timestampms", "utctimestamp"}))
    return 3;
  if (is({"time", "date", "datum", "createdat", "dateadded", "timestampcreated", "tdat"})) return 2;
  if (is_no_event_time(plain)) return 0;
  const bool loosely = plain.ends_with("date") || plain.ends_with("time") || plain.starts_with("date") ||
                       is({"created", "createdon"}) || has_any(plain, {"timestamp", "datum"}) ||
                       lower_case(name).ends_with("_at") || lower_case(name).ends_with("_dt");
  return loosely ? 1 : 0;
}

inline int whole_name_rank(std::string_view name, Role role) {
  const std::string plain = plain_name(name);
  std::string_view stem = plain;
  for (const std::string_view ending : {"id", "idx", "index", "no", "number", "key", "code", "token"}) {
    if (plain.ends_with(ending)) stem = std::string_view(plain).substr(0, plain.size() - ending.size());
  }
  const auto is = [&](Names names) { return is_among(plain, names); };
  const auto is_id_of = [&](Names names) { return is_among(stem, names); };
  const int id_rank = stem.size() < plain.size() ? 3 : 2;
  switch (role) {
    case Role::user:
      if (is_id_of({"user", "u", "customer", "cust", "reviewer", "visitor", "client", "member", "buyer",
                    "shopper", "player", "reader", "listener", "viewer"}))
        return id_rank;
      return is({"users", "username", "profilename", "steamid", "userpseudoid", "anonymousid"}) ||
                     is_id_of({"session", "account", "person", "profile"})
                 ? 1
                 : 0;
    case Role::item:
      if (is({"asin", "isbn", "sku", "stockcode"})) return 3;
      if (is_id_of({"item",  "i",    "product", "movie", "film",  "book",  "article", "artist",
                    "track", "song", "game",    "app",   "anime", "video", "recipe",  "business",
                    "venue", "poi",  "news",    "beer",  "joke",  "sku"}))
        return id_rank;
      return is({"items", "itemids", "productids", "parentasin", "itemname", "productname", "aid",
                 "objectid"}) ||
                     is_id_of({"content", "location", "place", "course", "listing"})
                 ? 1
                 : 0;
    case Role::time:
      return time_name_rank(name);
    case Role::history:
      return is_history_name(plain) ? 1 : 0;
    default:
      if (is({"rating", "ratings", "overall", "stars"})) return 3;
      return plain.ends_with("rating") || is({"score"}) ? 2 : (is({"weight", "value"}) ? 1 : 0);
  }
}

/// How strongly this name suggests the role, from 0 (not at all) to 3. The last part of a name
/// such as properties.product_id counts for 1.
inline int name_rank(std::string_view name, Role role) {
  if (name.size() > longest_usual_name) return 0;
  const int rank = whole_name_rank(name, role);
  const std::size_t dot = name.rfind('.');
  return rank > 0 || dot == std::string_view::npos ? rank
                                                   : std::min(1, whole_name_rank(name.substr(dot + 1), role));
}

/// 2 for a name such as event_type, 1 for a plain "type", and otherwise 0.
inline int event_name_rank(std::string_view name) {
  const std::string plain = plain_name(name.substr(name.rfind('.') + 1));
  for (const std::string_view ending : {"", "type", "name", "kind"}) {
    if (plain.ends_with(ending) && is_word_for_event(plain.substr(0, plain.size() - ending.size()))) return 2;
  }
  return is_among(plain, {"type", "kind", "btag"}) ? 1 : 0;
}

inline bool is_time_of_day_name(std::string_view name) {
  return is_among(plain_name(name), {"time", "timeofday", "hour", "eventtime", "ordertime", "invoicetime",
                                     "transactiontime", "uhrzeit", "zeit", "heure", "hora"});
}

}  // namespace drrec::detail
