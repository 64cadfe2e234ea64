#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <vector>

#include "compiled.hpp"
#include "drrec/train/train_model.hpp"

/// What a request to train or to search comes to. The program and the Python package both go by this.
namespace drrec::compiled {

struct TrainingRequest {
  std::string model;
  Settings settings;
  std::optional<Family> family;
  bool has_valid = false, has_epochs = false, has_shift = false, has_checkpoint = false;
};

struct TrainingPlan : Resolution {
  Family family = Family::graph;
  bool holds_out = false;  ///< Whether validation data must be cut from the log.
};

inline TrainingPlan plan_of(const TrainingRequest& request) {
  const Description& model = models()[request.model];
  const Family family = model.family_for(request.family);
  Settings given = request.settings;
  given.set("family", name_of(family));
  TrainingPlan plan{models().resolve(request.model, given), family};
  // A part such as buy-again would be of no use in lists that leave seen items out.
  const std::string parts = plan.settings.contains("parts") ? plan.settings["parts"].text() : "";
  for (const Description& part : models().all())
    plan.keep_seen = plan.keep_seen || (part.keep_seen && parts.find(part.name) != std::string::npos);
  plan.holds_out = needs_validation(models(), plan.settings) && !request.has_valid &&
                   !(request.has_epochs && model.has_epochs);
  if (request.has_epochs && !model.has_epochs) plan.unused.emplace_back("epochs");
  if (request.has_checkpoint && !model.has_epochs) plan.unused.emplace_back("checkpoint");
  if (request.has_shift && !plan.holds_out) plan.unused.emplace_back("shift");
  return plan;
}

/// The one that was asked for, or else that of the first named model, or else the one that suits the shift.
inline Family search_family(std::optional<Family> family, const std::vector<std::string>& names,
                            const std::optional<std::string>& shift) {
  for (const std::string& name : names) {
    if (const Description& model = models()[name]; model.family) family = model.family_for(family);
  }
  return family.value_or(shift == "user-group" || shift == "leave-one-out" ? Family::sequence
                                                                           : Family::graph);
}

inline Shift shift_named(std::string_view name) {
  const auto found = std::find(shift_names.begin(), shift_names.end(), name);
  detail::require<OptionError>(
      found != shift_names.end(),
      "`shift` must be random, popularity, temporal, timeline, user-group or leave-one-out, not ",
      strings::shown(name));
  return static_cast<Shift>(found - shift_names.begin());
}

/// Throws `OptionError` if several ranks cannot hold data out by this shift.
inline void require_divisible(std::string_view shift) {
  detail::require_divisible(shift_named(shift));
}

/// The seconds in a budget such as 90s, 10m or 1.5h, or nothing if it is none from 1s to 1000h.
inline std::optional<double> budget_seconds_in(const std::string& text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string unit;
  for (const unsigned char letter : text.substr(end)) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  const NamedValues units{{"", 1}, {"s", 1}, {"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  const double seconds = units.number_or(unit, 0) * detail::value_in(text.substr(0, end)).as<double>();
  return seconds >= 1 && seconds <= 3.6e6 ? std::optional(seconds) : std::nullopt;
}

}  // namespace drrec::compiled
