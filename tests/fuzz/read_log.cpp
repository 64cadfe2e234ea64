// Any bytes must give a log or a one-line drrec::Error, and a log must survive being written and read again.

#include <cstdint>
#include <cstdlib>

#include "drrec/io.hpp"
#include "support/files.hpp"

namespace {

using namespace drrec;

void insist(bool condition) {
  if (!condition) std::abort();
}

ReadOptions options_from(std::uint8_t bits) {
  ReadOptions options;
  switch (bits % 16) {
    case 1:
      options.format = static_cast<Format>(bits / 16 % 4);
      break;
    case 2:
      options.header = bits > 127;
      break;
    case 3:
      options.user_column = std::to_string(bits / 16);
      break;
    case 4:
      options.time_column = std::to_string(bits / 16);
      break;
    case 5:
      options.date_order = static_cast<DateOrder>(bits / 128);
      break;
    case 6:
      options.where = {{"2", {"a", "7"}}};
      break;
    case 7:
      options.min_rating = 3;
      break;
    case 8:
      options.since = 0;
      break;
    case 9:
      options.min_count = 2;
      break;
    case 10:
      options.prefer_lists = true;
      break;
    case 11:
      options.where = {{"3", {"2"}, static_cast<Where::Test>(bits / 16 % 6)}};
      break;
    case 12:
      options.time_format = bits > 127 ? "%d %b %y" : "%H:%M %z %j %Y";
      break;
    case 13:
      options.history_column = std::to_string(bits / 64 + 1);
      break;
    case 14:
      options.list_separator = bits > 127 ? "|" : " ";
      break;
    case 15:
      options.skip_lines = bits / 64;
      break;
    default:
      break;
  }
  return options;
}

void check_text(const std::string& text) {
  insist(text == detail::printable(text));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  static test::TemporaryFolder folder;
  const std::string bytes(data + 1, data + size);
  insist(detail::bytes_of_json_text(
             nlohmann::json::parse(nlohmann::json(detail::json_text(bytes)).dump()).get<std::string>()) ==
         bytes);
  Ids ids;
  LogFile file;
  try {
    file = read_log(folder.write("log", bytes), ids, options_from(data[0]));
  } catch (const Error& error) {
    check_text(error.what());
    insist(ids.users.size() == 0 && ids.items.size() == 0);
    return 0;
  }
  for (const std::string& line : file.report.notes) check_text(line);
  for (const std::string& line : file.report.warnings) check_text(line);
  file.log.disliked = {};  // A written log has no ratings.
  write_log(folder.path() / "copy", file.log, ids);
  try {
    insist(read_log(folder.path() / "copy", ids).log == file.log);
  } catch (const Error& error) {
    // IDs that are mostly control characters make a file that passes for binary.
    insist(std::string_view(error.what()).find("this is binary") != std::string_view::npos);
  }
  return 0;
}
