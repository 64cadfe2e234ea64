#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/io/detail/numbers.hpp"

/// Finds IDs that are probably one ID written in two ways. IDs are opaque, so they are never joined.
namespace drrec {
namespace detail {

/// The ways in which programs respell an ID. `loose_id` undoes them in this order.
inline constexpr std::array<const char*, 6> respellings{
    "their encoding, such as Latin-1, separate accents or full-width letters",
    "a no-break space, or other spaces or invisible characters",
    "quotes or a final period",
    "letter case",
    "\".0\"",
    "leading zeros"};

/// The text as UTF-8 in one form. It covers the letters of Latin-1 and full-width ASCII, not all of Unicode.
inline std::string in_one_encoding(std::string_view bytes) {
  // For U+00C0 to U+00DF, and so for their small letters: the plain letter, and its accent's distance from
  // U+0300.
  constexpr std::string_view letters = "AAAAAA CEEEEIIII NOOOOO  UUUUY  ",
                             accents = "01238: W01280128 301238  01281  ";
  std::string text;
  for (std::size_t length = 0; !bytes.empty(); bytes.remove_prefix(std::max<std::size_t>(length, 1))) {
    length = character_length(bytes);
    const auto low_bits = [&](std::size_t k) { return bytes[k] & 0x3F; };
    const int wide = length == 3 && bytes[0] == '\xEF' ? 64 * (low_bits(1) - 0x3C) + low_bits(2) : 0;
    std::size_t letter = length == 2 && bytes[0] == '\xCC' && !text.empty() ? 0 : letters.size();
    while (letter < letters.size() &&
           (letters[letter] != (text.back() & ~0x20) || accents[letter] - '0' != low_bits(1)))
      ++letter;
    if (letter < letters.size()) {
      text.replace(text.size() - 1, 1, {'\xC3', static_cast<char>(0x80 | (text.back() & 0x20) | letter)});
    } else if (length == 0) {
      text += {(bytes[0] & 0x40) != 0 ? '\xC3' : '\xC2', static_cast<char>(bytes[0] & 0xBF)};
    } else if (wide >= 1 && wide <= 0x5E) {
      text += static_cast<char>(' ' + wide);
    } else {
      text.append(bytes.data(), length);
    }
  }
  return text;
}

/// The ID with the first `steps` respellings undone.
inline std::string loose_id(std::string_view id, std::size_t steps = respellings.size()) {
  constexpr std::array<std::string_view, 9> invisible{" ",
                                                      "\t",
                                                      "\xC2\xA0",
                                                      "\xC2\xAD",
                                                      "\xE2\x80\xAF",
                                                      "\xE2\x80\x8B",
                                                      "\xE2\x80\x8E",
                                                      "\xE2\x80\x89",
                                                      byte_order_mark};
  std::string text(id);
  if (std::ranges::any_of(id, [](unsigned char c) { return c <= ' ' || c > 127; })) {
    const std::string whole = in_one_encoding(id);
    text.clear();
    for (std::string_view rest = whole; !rest.empty(); rest.remove_prefix(character_length(rest))) {
      const std::string_view character = rest.substr(0, character_length(rest));
      if (steps < 2 || std::ranges::find(invisible, character) == invisible.end()) text += character;
    }
  }
  if (steps > 2) std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  if (steps > 2 && text.ends_with('.')) text.pop_back();
  if (steps > 3) text = lower_case(text);
  if (steps > 4) text.resize(without_point_zero(text).size());
  if (steps > 5 && !text.empty()) text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  return text;
}

/// An ID for a message, with all but ASCII as \xNN so that invisible characters show.
inline std::string spelled_out(std::string_view id) {
  std::string text;
  for (const char& c : id.substr(0, 60)) text += printable({&c, 1});
  return shown(text);
}

}  // namespace detail

/// A warning with an example, if IDs from the number `first_new` on differ only in spelling from another in
/// `ids`, as 17850.0 does from 17850. `noun` is "user" or "item".
DRREC_COLD inline std::optional<std::string> similar_ids(const IdMap& ids, Index first_new,
                                                         const char* noun) {
  IdMap keys;
  std::vector<Index> owners;
  Index count = 0, late = 0, early = 0;
  for (Index n = 0; n < ids.size() && first_new < ids.size(); ++n) {
    const std::string key = detail::loose_id(ids.id(n));
    if (key == ids.id(n)) continue;
    Index other = ids.find(key);
    if (other == no_index) {
      const Index place = keys.add(key);
      if (place == std::ssize(owners)) owners.push_back(n);
      other = owners[place];
    }
    if (other == n || std::max(n, other) < first_new || count++ > 0) continue;
    late = std::max(n, other);
    early = std::min(n, other);
  }
  if (count == 0) return std::nullopt;
  std::size_t steps = 1;
  while (detail::loose_id(ids.id(late), steps) != detail::loose_id(ids.id(early), steps)) ++steps;
  const auto show = [&](std::string_view id) {
    return steps <= 2 ? detail::spelled_out(id) : strings::shown(id);
  };
  return strings::sentence(
      "the ", noun, ' ', show(ids.id(late)), " does not match ", early < first_new ? "the known " : "",
      show(ids.id(early)), ", though they differ only in ", detail::respellings.at(steps - 1), " (",
      strings::counted(count, "such pair"), "); if they are the same, write the IDs alike, as text");
}

}  // namespace drrec
