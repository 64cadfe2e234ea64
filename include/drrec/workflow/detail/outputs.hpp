#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/log/detail/sniff/sample.hpp"

/// Checks, before any work is done, that a command's outputs can be written and destroy nothing.
namespace drrec::detail {

/// A kind of file that drrec writes, and the bytes by which it knows one.
struct FileKind {
  const char* name;
  std::string_view sign;  ///< With none, any file passes.
  bool at_start = true;
  bool is_log = false;  ///< Whether its header must also be one that `write_log` writes.
};

inline constexpr FileKind a_model{"a model file", R"("kind":"model")", false};
inline constexpr FileKind a_checkpoint{"a checkpoint", R"("kind":"checkpoint")", false};
inline constexpr FileKind a_report{"a report", ":root { color-scheme: light dark; --ink", false};
inline constexpr FileKind a_config{"a configuration", "{\n  \"model\": "};
inline constexpr FileKind a_table_of_trials{"a table of trials", "trial\tvalid\t"};
inline constexpr FileKind a_table_of_users{"a table of users' metrics", "user\ttruth\t"};
inline constexpr FileKind a_split_part{.name = "a part of a split", .sign = "user", .is_log = true};
inline constexpr FileKind a_table_of_seen_items{"a table of seen items", "user\titem\n"};
inline constexpr FileKind an_array{"an exported array", "\x93NUMPY"};
inline constexpr FileKind a_list_of_ids{"a list of IDs", {}};

struct Output {
  const char* option;  ///< In backticks.
  std::optional<std::string> path;
  FileKind kind;
};

/// The files that a command reads, as pairs of a name for messages and a path.
using Inputs = std::vector<std::pair<std::string, std::string>>;

inline bool same_file(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::equivalent(first, second == "-" ? "/dev/stdin" : second, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

/// Whether a log that is read from `folder` would have this file.
inline bool lies_in(const std::string& path, const std::string& folder) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) return false;
  const std::filesystem::path below =
      std::filesystem::relative(std::filesystem::absolute(path), folder, error);
  const auto is_left_out = [](const std::filesystem::path& part) {
    return part.native().starts_with('.') || part.native().starts_with('_');
  };
  return !error && std::none_of(below.begin(), below.end(), is_left_out);
}

inline void require_own_kind(const Output& output, const std::string& path) {
  std::string start(1 << 18, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  const FileKind& kind = output.kind;
  const bool has_sign =
      kind.at_start ? start.starts_with(kind.sign) : start.find(kind.sign) != std::string::npos;
  require<OptionError>(start.empty() || (has_sign && (!kind.is_log || writer_of(start) == Writer::drrec)),
                       output.option, " would overwrite ", path, ", which is not ", output.kind.name,
                       " of drrec; choose another name, or remove it first");
}

/// An output may replace only an empty file or one of its own kind, and never another file of the command.
DRREC_COLD inline void require_outputs(const std::vector<Output>& outputs, Inputs others) {
  for (const Output& output : outputs) {
    if (!output.path) continue;
    const std::string& path = *output.path;
    require<OptionError>(!path.empty() && path != "-", output.option, " needs the name of a file");
    for (const auto& [called, other] : others) {
      require<OptionError>(!same_file(path, other), output.option, " would overwrite ", path,
                           ", which is also ", called, "; choose another name");
      require<OptionError>(!lies_in(path, other), output.option, " would put ", path, " into the folder of ",
                           called, ", and it would be read as events next time; choose another place");
    }
    require_writable(path);
    require_own_kind(output, path);
    others.emplace_back(output.option, path);
  }
}

/// Makes the folder of `out`, and checks its files in the same way. Returns the names of those that are there
/// already.
DRREC_COLD inline std::string require_output_folder(
    const std::string& folder, const std::vector<std::pair<const char*, FileKind>>& files,
    const Inputs& inputs) {
  require<OptionError>(!folder.empty() && folder != "-", "`out` needs the name of a folder");
  make_folder(folder);
  std::vector<Output> outputs;
  std::string old;
  bool any_signed = false;
  for (const auto& [name, kind] : files) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    outputs.push_back({"`out`", path.string(), kind});
    if (std::error_code error; !std::filesystem::exists(path, error)) continue;
    old += sentence(old.empty() ? "" : ", ", name);
    any_signed = any_signed || !kind.sign.empty();
  }
  require_outputs(outputs, inputs);
  // A list of IDs has no signature, so it counts as drrec's only if a file beside it has one.
  require<OptionError>(
      old.empty() || any_signed, "`out` would overwrite ", old, " in ", folder,
      ", which drrec does not seem to have written; choose another folder, or remove it first");
  return old;
}

}  // namespace drrec::detail
