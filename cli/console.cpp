#include "console.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <iomanip>
#include <utility>

namespace drrec::cli {
namespace {

std::vector<std::string> known_flags;

/// The flag for the text between two backticks, or nothing if it is not an option.
std::string flag_for(std::string_view mention) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> irregular{
      {{"header = true", "--header"},
       {"header = false", "--no-header"},
       {"date_order = day_first", "--date-order dmy"},
       {"date_order = month_first", "--date-order mdy"},
       {"budget_seconds", "--budget"},
       {"most_trials", "--trials"}}};
  for (const auto& [text, flag] : irregular) {
    if (mention == text) return flag;
  }
  const std::size_t equals = mention.find(" = ");
  const std::string flag = flag_of(mention.substr(0, equals));
  if (std::find(known_flags.begin(), known_flags.end(), flag.substr(2)) == known_flags.end()) return "";
  return equals == std::string_view::npos ? flag : sentence(flag, mention.substr(equals + 2));
}

}  // namespace

void set_known_flags(std::vector<std::string> flags) {
  known_flags = std::move(flags);
}

void silence() {
  struct Sink : std::streambuf {
    int_type overflow(int_type letter) override { return traits_type::not_eof(letter); }
  };
  static auto* const sink = new Sink;  // The streams are flushed after static objects are destroyed.
  std::cout.rdbuf(sink);
  std::cerr.rdbuf(sink);
}

std::string flag_of(std::string_view option) {
  std::string flag = sentence("--", option);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

std::string with_flags(std::string_view message) {
  std::string text;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    const std::string flag =
        close == std::string_view::npos ? "" : flag_for(message.substr(open + 1, close - open - 1));
    text.append(message.substr(0, flag.empty() ? open + 1 : open)).append(flag);
    message.remove_prefix((flag.empty() ? open : close) + 1);
  }
  return text.append(message);
}

std::ostream& labelled(std::ostream& out, const std::string& label, int width) {
  return out << std::left << std::setw(width) << label << std::right;
}

std::string log_name(const Paths& log) {
  return printable(log.at(0)) + (log.size() > 1 ? sentence(" and ", log.size() - 1, " more") : "");
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_.,:/%-").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char& c : text) word += c == '\'' ? "'\\''" : std::string_view(&c, 1);
  return word + '\'';
}

std::string fixed(double value, int digits) {
  std::array<char, 400> text{};
  std::snprintf(text.data(), text.size(), "%.*f", digits, value);
  return text.data();
}

}  // namespace drrec::cli
