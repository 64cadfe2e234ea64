#pragma once

#include <cctype>
#include <string>
#include <utility>
#include <vector>

#include "drrec/cluster/detail/route.hpp"
#include "drrec/data/id_map.hpp"

namespace drrec::detail {

/// What remarks of one kind have in common: their letters, without quoted examples and the s of plurals.
inline std::string kind_of_remark(std::string_view line) {
  std::string kind;
  bool quoted = false;
  for (const unsigned char letter : line) {
    quoted = quoted != (letter == '"');
    if (!quoted && std::isalpha(letter) != 0 && letter != 's') kind += static_cast<char>(letter);
  }
  return kind;
}

/// Replaces each rank's notes or warnings with those of all. Of each kind, it keeps what the first rank said.
DRREC_COLD inline void join_remarks(const Ranks& ranks, std::vector<std::string>& lines) {
  struct Kind {
    std::size_t line;
    int first_rank, latest_rank, others = 0;
  };
  std::vector<char> own;
  for (const std::string& line : std::exchange(lines, {})) pack_text(own, line);
  IdMap names, said;
  std::vector<Kind> kinds;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    each_text(ranks.broadcast<char>(own, rank), [&](std::string_view line) {
      if (const Index before = said.size(); said.add(line) < before) return;
      const Index number = names.add(kind_of_remark(line));
      if (number == std::ssize(kinds)) kinds.push_back({lines.size(), rank, rank});
      Kind& kind = kinds[number];
      if (kind.first_rank == rank) lines.emplace_back(line);
      if (std::exchange(kind.latest_rank, rank) != rank) ++kind.others;
    });
  }
  for (const Kind& kind : kinds) {
    if (kind.others == 0) continue;
    lines[kind.line] += sentence(" (in one rank's share; ", kind.others, " more ",
                                 kind.others > 1 ? "have" : "has", " the like)");
  }
}

}  // namespace drrec::detail
