#pragma once

#include <string>
#include <vector>

#include "drrec/core/error.hpp"

/// The wording of notes and warnings.
namespace drrec::detail {

/// How often something happened in a file, and on which line first.
struct Tally {
  Size count = 0, first_line = 0;

  void add(Size line) {
    if (count++ == 0) first_line = line;
  }
};

/// Reports what a tally counted, if anything.
inline void mention(std::vector<std::string>& lines, Tally tally, const std::string& noun,
                    const std::string& rest) {
  if (tally.count > 0)
    lines.push_back(sentence(counted(tally.count, noun), " ", rest, ", first on line ", tally.first_line));
}

}  // namespace drrec::detail
