#pragma once

#include <cmath>
#include <map>
#include <string>

#include "drrec/io/detail/numbers.hpp"
#include "split.hpp"

namespace drrec::cli {

/// Turns 90s, 10m or 1.5h into seconds.
inline CLI::Validator a_duration() {
  const auto to_seconds = [](std::string& text) {
    const std::map<std::string, double> units{{"", 1},   {"s", 1},    {"sec", 1},
                                              {"m", 60}, {"min", 60}, {"h", 3600}};
    const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto unit = units.find(CLI::detail::trim_copy(detail::lower_case(text.substr(end))));
    const double seconds =
        unit == units.end() ? 0 : unit->second * detail::parse_number(text.substr(0, end)).value_or(0);
    if (seconds < 1 || seconds > 3.6e6)
      return "needs a time from 1s to 1000h, such as 90s, 10m or 1.5h, not " + text;
    text = std::to_string(seconds);
    return std::string();
  };
  return {to_seconds, ""};
}

inline void add_auto(CLI::App& command, CommonArguments& common, AutoArguments& a) {
  command.add_option("file", a.file, "A log, or - for standard input")->required()->type_name("FILE");
  command.add_option("--out", a.out, "Gets the model, its configuration, the trials and the report")
      ->type_name("FOLDER");
  command.add_option("--shift", a.shift, "The shift that you expect; it cuts the validation data [random]")
      ->check(a_shift());
  command.add_option("--valid", a.valid, "Validate on this instead")->type_name("FILE");
  command.add_option("--test", a.test, "For the final figures only")->type_name("FILE");
  command.add_option("--budget", a.budget_seconds, "For the whole run [10m]")
      ->transform(a_duration())
      ->type_name("TIME");
  command.add_option("--trials", a.trials, "The most trials [1000]")->transform(whole(2));
  command.add_option("--family", a.family, "What to search [sequence for user-group, else graph]")
      ->check(CLI::IsMember({"graph", "sequence"}));
  command.add_option("--dim", a.dim, "The vectors' width, which is not searched [32; 64]")
      ->transform(whole(1, 1 << 16));
  command.add_option("--eval-users", a.eval_users, "The most users that validation ranks [20000]")
      ->transform(whole(1));
  command.add_flag("--keep-seen", a.keep_seen, "Rank a user's history too");
  add_common(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
