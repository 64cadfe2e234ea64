#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>
#include <string_view>

#include "drrec/core/detail/numbers.hpp"

/// The words by which logs tell a user's choice from a refund or an impression. docs/data.md has the rules.
namespace drrec::detail {

using Names = std::initializer_list<std::string_view>;

inline bool is_among(std::string_view text, Names names) {
  return std::ranges::find(names, text) != names.end();
}

inline bool has_any(std::string_view text, Names parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

inline bool is_word_for_event(std::string_view word) {
  return is_among(word, {"event", "action", "useraction", "behavior", "behaviour", "interaction", "activity",
                         "feedback"});
}

/// What a column says of its row. A label is set for a choice, and a flag for its undoing.
enum class SignKind { none, label, flag, amount, action };

/// By a column's name, in lower case and with no punctuation. One with no name may hold actions.
inline SignKind sign_kind(std::string_view name) {
  const std::string_view stem = name.substr(name.starts_with("is") ? 2 : 0);
  if (is_among(stem,
               {"label",     "target",      "y",           "click",     "clicks",    "clicked",  "clk",
                "like",      "liked",       "purchase",    "purchases", "purchased", "bought",   "conversion",
                "converted", "recommend",   "recommended", "votedup",   "feedback",  "response", "reward",
                "positive",  "interaction", "relevance",   "relevant",  "watched"}))
    return SignKind::label;
  if (is_among(stem,
               {"refund", "refunded", "return", "returned", "canceled", "cancelled", "dislike", "disliked"}))
    return SignKind::flag;
  for (const std::string_view ending : {"", "type", "name", "status", "state", "kind", "action"}) {
    if (name.ends_with(ending) &&
        (name == ending
             ? ending != "name"
             : is_word_for_event(name.substr(0, name.size() - ending.size())) ||
                   (!ending.empty() && ending != "name" &&
                    is_among(name.substr(0, name.size() - ending.size()),
                             {"order", "transaction", "payment", "financial", "fulfillment", "invoice",
                              "sale", "purchase", "line", "lineitem", "record", "post", "booking"}))))
      return SignKind::action;
  }
  return has_any(name, {"quantity", "qty"}) || is_among(name, {"amount", "units", "count", "menge", "anzahl",
                                                               "vote", "confidence", "revenue", "total"})
             ? SignKind::amount
             : SignKind::none;
}

/// What one value says of its row. Where a row's values disagree, the latest of these wins: a click outweighs
/// an impression or a label of 0, and a refund outweighs a click.
enum class Sign { none, passed_over, chosen, undone };

/// Whether an amount is below 0, as ledgers write that: -5, $-5, 5- or (5), with either minus sign.
inline bool is_negative(std::string_view text) {
  if (is_digit(text[0]) && text.back() != '-') return false;
  const std::size_t digit = text.find_first_of("123456789");
  if (digit == text.npos) return false;
  if (text.ends_with('-')) return is_digit(text[text.size() - 2]);  // "5,-" is a round price.
  const std::size_t minus = std::min(text.find('-'), text.find("\xE2\x88\x92"));
  return (text[0] == '(' && text.back() == ')') ||
         (minus < digit &&
          (minus == 0 || std::isalpha(static_cast<unsigned char>(text[minus - 1])) == 0));  // Not "PG-13".
}

inline Sign sign_of(SignKind kind, std::string_view text) {
  if (text.empty() || (is_digit(text[0]) && kind == SignKind::action)) return Sign::none;
  if (kind == SignKind::amount) return is_negative(text) ? Sign::undone : Sign::none;
  std::string word;
  for (const char c : text.substr(0, 32))
    word.append(c == ' ' || c == '_' || c == '-' ? 0 : 1, lower_case(c));
  if (kind == SignKind::flag)
    return is_among(word, {"1", "1.0", "true", "t", "yes", "y"}) ? Sign::undone : Sign::none;
  if (kind == SignKind::label && (is_among(word, {"0", "false", "f", "no", "n"}) ||
                                  (text != "1" && parse_number(text).value_or(1) <= 0)))
    return Sign::passed_over;
  if (word.size() < 3) return kind == SignKind::label ? Sign::chosen : Sign::none;
  for (const std::string_view owner : {"wc", "order", "product", "item", "fully"})
    word.erase(0, word.starts_with(owner) ? owner.size() : 0);
  if (is_among(word, {"dislike",    "disliked", "thumbsdown", "notinterested",  "skip",
                      "skipped",    "return",   "returned",   "refund",         "refunded",
                      "chargeback", "cancel",   "canceled",   "cancelled",      "void",
                      "voided",     "failed",   "undone",     "removefromcart", "removed"}))
    return Sign::undone;
  if (word.ends_with("impression") || is_among(word, {"impressions", "exposure", "shown", "displayed",
                                                      "viewitemlist", "listviewed", "viewpromotion"}))
    return Sign::passed_over;
  return kind == SignKind::label || is_among(word, {"purchase", "purchased", "buy", "transaction", "cart",
                                                    "addtocart", "paid", "completed"})
             ? Sign::chosen
             : Sign::none;
}

/// Whether a shop may give this ID to everyone who has no account.
inline bool may_be_guest(std::string_view id) {
  if (id.empty() || id.size() > 9 || (id[0] > '0' && id[0] < '9')) return false;
  return is_among(lower_case(without_point_zero(id)), {"0", "-1", "guest", "anonymous", "anon", "unknown"}) ||
         (id.size() > 3 && id.find_first_not_of('9') == id.npos);
}

}  // namespace drrec::detail
