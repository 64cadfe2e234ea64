#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commands.hpp"

/// Checks, before any work is done, that a command's outputs can be written and destroy nothing.
namespace drrec::cli {

/// A kind of file that drrec writes, and the bytes by which it knows one.
struct FileKind {
  const char* name;
  std::array<std::string_view, 4> signs;  ///< Any one of them. With none, any file passes.
  bool at_start = true;
};

inline constexpr FileKind a_model{"a model file", {R"("kind":"model")"}, false};
inline constexpr FileKind a_checkpoint{"a checkpoint", {R"("kind":"checkpoint")"}, false};
inline constexpr FileKind a_report{"a report", {":root { color-scheme: light dark; --ink"}, false};
inline constexpr FileKind a_config{"a configuration", {"{\n  \"model\": "}};
inline constexpr FileKind a_table_of_trials{"a table of trials", {"trial\tvalid\t"}};
inline constexpr FileKind a_table_of_users{"a table of users' metrics", {"user\ttruth\t"}};
inline constexpr FileKind a_split_part{
    "a part of a split",
    {"user\titem\n", "user\titem\ttimestamp\n", "user\titem\tweight\n", "user\titem\ttimestamp\tweight\n"}};
inline constexpr FileKind a_table_of_seen_items{"a table of seen items", {"user\titem\n"}};
inline constexpr FileKind an_array{"an exported array", {"\x93NUMPY"}};
inline constexpr FileKind a_list_of_ids{"a list of IDs", {}};

struct Output {
  const char* flag;
  std::optional<std::string> path;
  FileKind kind;
};

/// The files that a command reads, each with the flag that names it.
using Inputs = std::vector<std::pair<std::string, std::string>>;

/// The configuration, the names, and each file and folder of these logs.
Inputs inputs_of(const CommonArguments& common, const std::vector<std::pair<std::string, Paths>>& logs);

/// An output may replace only an empty file or one of its own kind, and never another file of the command.
void require_outputs(const std::vector<Output>& outputs, Inputs others);

/// The folder of --out, with the files that a command will write into it.
class OutputFolder {
 public:
  /// Makes the folder, and checks the files as `require_outputs` does.
  OutputFolder(const std::string& folder, const std::vector<std::pair<const char*, FileKind>>& files,
               const Inputs& inputs);

  /// Call this once they are written. It names those that were there before.
  void tell_replaced(const CommonArguments& common) const;

 private:
  std::string folder_;
  std::vector<std::string> old_;
};

}  // namespace drrec::cli
