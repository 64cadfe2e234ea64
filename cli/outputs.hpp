#pragma once

#include <array>
#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "console.hpp"
#include "drrec/io/atomic_file.hpp"

namespace drrec::cli {

/// The fewest digits that read back as the same number.
template <std::floating_point T>
std::string shortest(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// A flag, and the path that it was given, if any.
using NamedPath = std::pair<std::string, std::optional<std::string>>;

inline bool same_file(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::equivalent(first, second == "-" ? "/dev/stdin" : second, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

/// Refuses, before any work is done, an output that cannot be written or that would replace another file of
/// the command.
inline void require_outputs(const std::vector<NamedPath>& outputs, std::vector<NamedPath> others) {
  for (const auto& [flag, path] : outputs) {
    if (!path) continue;
    require<OptionError>(!path->empty() && path != "-", flag, " needs the name of a file");
    for (const auto& [other_flag, other] : others) {
      require<OptionError>(!other || !same_file(*path, *other), flag, " would overwrite ", *path,
                           ", which is also ", other_flag, "; choose another name");
    }
    require_writable(*path);
    others.emplace_back(flag, path);
  }
}

}  // namespace drrec::cli
