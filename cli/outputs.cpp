#include "outputs.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "drrec/io/atomic_file.hpp"
#include "drrec/io/log/log_files.hpp"

namespace drrec::cli {
namespace {

bool same_file(const std::string& first, const std::string& second) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::equivalent(first, second == "-" ? "/dev/stdin" : second, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

/// Whether a log that is read from `folder` would have this file.
bool lies_in(const std::string& path, const std::string& folder) {
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error)) return false;
  const std::filesystem::path below =
      std::filesystem::relative(std::filesystem::absolute(path), folder, error);
  const auto is_left_out = [](const std::filesystem::path& part) {
    return part.native().starts_with('.') || part.native().starts_with('_');
  };
  return !error && std::none_of(below.begin(), below.end(), is_left_out);
}

void require_own_kind(const Output& output, const std::string& path) {
  std::string start(1 << 18, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  const auto has = [&](std::string_view sign) {
    return !sign.empty() &&
           (output.kind.at_start ? start.starts_with(sign) : start.find(sign) != std::string::npos);
  };
  require<OptionError>(
      start.empty() || output.kind.signs[0].empty() || std::ranges::any_of(output.kind.signs, has),
      output.flag, " would overwrite ", path, ", which is not ", output.kind.name,
      " of drrec; choose another name, or remove it first");
}

}  // namespace

Inputs inputs_of(const CommonArguments& common, const std::vector<std::pair<std::string, Paths>>& logs) {
  Inputs inputs;
  if (common.config) inputs.emplace_back("--config", *common.config);
  if (common.names) inputs.emplace_back("--names", *common.names);
  for (const auto& [flag, paths] : logs) {
    if (paths.empty()) continue;
    for (const std::string& path : paths) inputs.emplace_back(flag, path);
    for (const std::filesystem::path& file : log_files({paths.begin(), paths.end()}))
      inputs.emplace_back(flag, file.string());
  }
  return inputs;
}

void require_outputs(const std::vector<Output>& outputs, Inputs others) {
  for (const Output& output : outputs) {
    if (!output.path) continue;
    const std::string& path = *output.path;
    require<OptionError>(!path.empty() && path != "-", output.flag, " needs the name of a file");
    for (const auto& [flag, other] : others) {
      require<OptionError>(!same_file(path, other), output.flag, " would overwrite ", path,
                           ", which is also ", flag, "; choose another name");
      require<OptionError>(!lies_in(path, other), output.flag, " would put ", path, " into the folder of ",
                           flag, ", and it would be read as events next time; choose another place");
    }
    require_writable(path);
    require_own_kind(output, path);
    others.emplace_back(output.flag, path);
  }
}

OutputFolder::OutputFolder(const std::string& folder,
                           const std::vector<std::pair<const char*, FileKind>>& files, const Inputs& inputs)
    : folder_(folder) {
  require<OptionError>(!folder.empty() && folder != "-", "--out needs the name of a folder");
  make_folder(folder);
  std::vector<Output> outputs;
  for (const auto& [name, kind] : files) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    outputs.push_back({"--out", path.string(), kind});
    if (std::error_code error; std::filesystem::exists(path, error)) old_.emplace_back(name);
  }
  require_outputs(outputs, inputs);
  // A file that has no sign of its own is known by the company that it keeps.
  const bool only_unsigned = std::ranges::none_of(files, [&](const auto& file) {
    return !file.second.signs[0].empty() && std::ranges::count(old_, file.first) > 0;
  });
  require<OptionError>(
      old_.empty() || !only_unsigned, "--out would overwrite ", old_.empty() ? "" : old_.front(), " in ",
      folder, ", which drrec does not seem to have written; choose another folder, or remove it first");
}

void OutputFolder::tell_replaced(const CommonArguments& common) const {
  std::string names;
  for (const std::string& name : old_) names += sentence(names.empty() ? "" : ", ", name);
  if (!old_.empty()) note(common, "replaced ", names, " in ", printable(folder_));
}

}  // namespace drrec::cli
