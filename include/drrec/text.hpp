#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// Turns text in any script into words. Link `drrec::text`, which needs utf8proc.
namespace drrec {
namespace detail {

/// Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
inline bool has_no_spaces(utf8proc_int32_t c) {
  constexpr std::array bounds{0x0E00, 0x10A0, 0x1780, 0x1800, 0x3005,  0x3130,
                              0x31F0, 0xA000, 0xF900, 0xFB00, 0x20000, 0x40000};
  return (std::upper_bound(bounds.begin(), bounds.end(), c) - bounds.begin()) % 2 == 1;
}

/// Appends a character without its case, width and accents. Other scripts' vowel signs stay.
inline void append_folded(utf8proc_int32_t c, std::vector<utf8proc_int32_t>& word) {
  std::array<utf8proc_int32_t, 32> parts{};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT |
                                                      UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  const auto count = utf8proc_decompose_char(c, parts.data(), parts.size(), options, nullptr);
  for (utf8proc_ssize_t n = 0; n < std::min<utf8proc_ssize_t>(count, parts.size()); ++n) {
    if (parts[n] < 0x300 || parts[n] > 0x36F) word.push_back(parts[n]);
  }
}

/// The length of the HTML tag or character reference that starts a text, or 0. Shops' descriptions are full
/// of them.
inline std::size_t markup_at(std::string_view text) {
  if (text.size() < 3 || (text[0] != '<' && text[0] != '&')) return 0;
  const bool is_tag = text[0] == '<';
  const std::size_t end = text.substr(0, is_tag ? 2000 : 10).find_first_of(is_tag ? "<>" : "; ", 1);
  const bool is_named = (text[1] | 0x20) >= 'a' && (text[1] | 0x20) <= 'z';
  const bool ends = end != std::string_view::npos && text[end] == (is_tag ? '>' : ';');
  return ends && (is_named || text[1] == (is_tag ? '/' : '#')) ? end + 1 : 0;
}

}  // namespace detail

/// Calls `take` with each word of UTF-8 text: each run of letters and digits, in lower case and without
/// accents. A script with no spaces gives each pair of neighbouring characters. A lone letter or digit of
/// ASCII is no word, and nor is the markup of HTML.
inline void split_words(std::string_view text, const std::function<void(std::string_view)>& take) {
  std::vector<utf8proc_int32_t> run;
  std::string word;
  const auto give = [&](std::size_t first, std::size_t end) {
    word.clear();
    for (std::array<utf8proc_uint8_t, 4> bytes{}; first < end; ++first)
      word.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(run[first], bytes.data()));
    if (word.size() > 1) take(word);
  };
  const auto end_run = [&] {
    if (run.empty()) return;
    run.resize(std::max<utf8proc_ssize_t>(
        utf8proc_normalize_utf32(run.data(), std::ssize(run), UTF8PROC_COMPOSE), 0));
    for (std::size_t first = 0, end = 0; first < run.size(); first = end) {
      const bool in_pairs = detail::has_no_spaces(run[first]);
      while (end < run.size() && detail::has_no_spaces(run[end]) == in_pairs) ++end;
      for (; in_pairs && first + 2 < end; ++first) give(first, first + 2);
      give(first, end);
    }
    run.clear();
  };
  while (!text.empty()) {
    utf8proc_int32_t c = 0;
    const auto bytes =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &c);
    text.remove_prefix(std::max<std::size_t>(std::max<utf8proc_ssize_t>(bytes, 1), detail::markup_at(text)));
    const utf8proc_category_t category = bytes > 0 ? utf8proc_category(c) : UTF8PROC_CATEGORY_CN;
    // The letters, the marks and the decimal digits, and the soft hyphen and the joiners, which folding
    // drops.
    if ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) || c == 0xAD || c == 0x200C ||
        c == 0x200D) {
      detail::append_folded(c, run);
    } else {
      end_run();
    }
  }
  end_run();
}

}  // namespace drrec
