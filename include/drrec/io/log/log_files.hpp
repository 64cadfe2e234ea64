#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/error.hpp"

namespace drrec {
namespace detail {

/// A key by which part2 comes before part10: each run of digits gets its length in front.
inline std::string natural_order(const std::filesystem::path& path) {
  const std::string name = path.string();
  std::string key;
  for (std::size_t at = 0, end = 0; at < name.size(); at = end) {
    end = is_digit(name[at]) ? std::min(name.find_first_not_of("0123456789", at), name.size()) : at + 1;
    if (is_digit(name[at])) key += {'0', static_cast<char>(end - at)};
    key.append(name, at, end - at);
  }
  return key;
}

inline std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(
      folder, std::filesystem::directory_options::follow_directory_symlink, error);
  for (; !error && entry != decltype(entry)(); entry.increment(error)) {
    const char first = entry->path().filename().native().front();
    std::error_code unknown;  // Reading the file will report it.
    if (first == '.' || first == '_') {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory(unknown)) {
      files.push_back(entry->path());
    }
  }
  require(!error, printable(folder.string()), ": cannot list this folder: ", error.message());
  require(!files.empty(), printable(folder.string()),
          ": this is a folder with no file to read; check the path");
  std::ranges::sort(files, {}, natural_order);
  return files;
}

}  // namespace detail

/// The files that make up a log, in the order in which they are read. A folder stands for all files under it,
/// in the order of their names, except those whose name or folder starts with a dot or an underscore. A file
/// that is named twice counts once.
inline std::vector<std::filesystem::path> log_files(const std::vector<std::filesystem::path>& paths) {
  std::vector<std::filesystem::path> files;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    std::error_code error;
    const bool is_folder = path != "-" && std::filesystem::is_directory(path, error);
    for (const std::filesystem::path& file : is_folder ? detail::files_under(path) : std::vector{path}) {
      std::filesystem::path same = std::filesystem::canonical(file, error);
      if (error) same = file;
      if (!seen.insert(same).second) continue;
      detail::require(!seen.contains(same.extension() == ".gz" ? same.replace_extension() : same += ".gz"),
                      detail::printable(file.string()),
                      ": the log has this file both gzipped and not; name one");
      files.push_back(file);
    }
  }
  detail::require<OptionError>(!files.empty(), "a log needs at least one file");
  return files;
}

}  // namespace drrec
