#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/view.hpp"
#include "drrec/data/id_map.hpp"

/// Finds IDs that are probably one ID written in two ways. Only the user can tell, so they are never joined.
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
  std::string text(id);
  if (std::ranges::any_of(id, [](unsigned char c) { return c <= ' ' || c > 127; })) {
    const std::string whole = in_one_encoding(id);
    text.clear();
    for (std::string_view rest = whole; !rest.empty(); rest.remove_prefix(character_length(rest))) {
      const std::string_view character = rest.substr(0, character_length(rest));
      if (steps < 2 || invisible_at(character, false) == 0) text += character;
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

/// The pairs of IDs that differ only in spelling, of which the later has the number `first_new` or a higher
/// one.
DRREC_COLD inline std::vector<std::pair<Index, Index>> respelled_pairs(const IdMap& ids, Index first_new) {
  IdMap keys;
  std::vector<Index> owners;
  std::vector<std::pair<Index, Index>> pairs;
  for (Index n = 0; n < ids.size() && first_new < ids.size(); ++n) {
    const std::string key = loose_id(ids.id(n));
    if (key == ids.id(n)) continue;
    Index other = ids.find(key);
    if (other == no_index) {
      const Index place = keys.add(key);
      if (place == std::ssize(owners)) owners.push_back(n);
      other = owners[place];
    }
    if (other != n && std::max(n, other) >= first_new) pairs.emplace_back(std::minmax(n, other));
  }
  return pairs;
}

DRREC_COLD inline std::string mismatch_text(const IdMap& ids,
                                            const std::vector<std::pair<Index, Index>>& pairs,
                                            Index first_new, const char* noun) {
  const auto [early, late] = pairs.front();
  std::size_t steps = 1;
  while (loose_id(ids.id(late), steps) != loose_id(ids.id(early), steps)) ++steps;
  const auto show = [&](std::string_view id) { return steps <= 2 ? spelled_out(id) : shown(id); };
  return sentence("the ", noun, ' ', show(ids.id(late)), " does not match ",
                  early < first_new ? "the known " : "", show(ids.id(early)), ", though they differ only in ",
                  respellings.at(steps - 1), " (", counted(std::ssize(pairs), "such pair"),
                  "); if they are the same, write the IDs alike, as text");
}

/// Why a file does not join the IDs before it, if it does not: much of it has known IDs in another spelling,
/// and not in their own. A few such IDs are usually just different ones. `used` has the numbers in the files,
/// which end at `file_ends`. New IDs are numbered from `first_new` on, as they appear.
DRREC_COLD inline std::optional<std::string> broken_join(const IdMap& ids, Index first_new,
                                                         Span<const Index> used, const char* noun,
                                                         Span<const Index> file_ends = {}) {
  const std::vector<std::pair<Index, Index>> all = respelled_pairs(ids, first_new);
  std::vector<Index> last_file(ids.size(), no_index);
  for (Index file = 0, e = 0; e < used.size() && !all.empty(); ++file) {
    Index distinct = 0, end_of_new = first_new;
    for (; e < (file < file_ends.size() ? file_ends[file] : used.size()); ++e) {
      distinct += std::exchange(last_file[used[e]], file) != file ? 1 : 0;
      end_of_new = std::max(end_of_new, used[e] + 1);
    }
    std::vector<std::pair<Index, Index>> pairs;
    for (const auto& [early, late] : all) {
      if (early < first_new && last_file[early] != file && late >= first_new && late < end_of_new)
        pairs.emplace_back(early, late);
    }
    const Size count = std::ssize(pairs);
    if (count >= std::min(distinct, 2) && count > 0 &&
        (10 * count >= distinct || (count >= 10 && 2 * count >= end_of_new - first_new)))
      return mismatch_text(ids, pairs, first_new, noun);
    first_new = end_of_new;
  }
  return std::nullopt;
}

/// The number of an ID of a file. A new one is added in its plain spelling.
inline Index match_or_add(IdMap& ids, std::string_view id) {
  const Index number = ids.match(id);
  return number != no_index ? number : ids.add(plain_id(id));
}

}  // namespace detail

/// A warning with an example, if IDs from the number `first_new` on differ only in spelling from another in
/// `ids`, as 007 does from 7. `noun` is "user" or "item".
DRREC_COLD inline std::optional<std::string> similar_ids(const IdMap& ids, Index first_new,
                                                         const char* noun) {
  const auto pairs = detail::respelled_pairs(ids, first_new);
  return pairs.empty() ? std::nullopt : std::optional(detail::mismatch_text(ids, pairs, first_new, noun));
}

}  // namespace drrec
