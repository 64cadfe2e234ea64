#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/detail/numbers.hpp"
#include "drrec/core/detail/plain_id.hpp"
#include "drrec/core/error.hpp"
#include "drrec/core/view.hpp"

namespace drrec {

/// What kind of event each one is, such as a view or a purchase, and what each kind means to a model.
struct EventTypes {
  std::vector<Index> of_event = {};     ///< Each event's index in `names`. Empty if the log has no types.
  std::vector<std::string> names = {};  ///< In lower case. Some may have no event.
  /// The type to predict. Only its events are held-out truth and count as seen. With `no_index`, all do.
  Index target = no_index;
  std::vector<float> weights = {};  ///< A factor of the weight of each type's events. Empty: all are 1.

  /// Whether an event is of the type to predict.
  [[nodiscard]] bool is_target(Size event) const { return target == no_index || of_event[event] == target; }

  /// The index of a name, or `no_index`.
  [[nodiscard]] Index find(std::string_view name) const {
    const auto at = std::find(names.begin(), names.end(), name);
    return at != names.end() ? static_cast<Index>(at - names.begin()) : no_index;
  }

  /// The same, but a new name is added, with a weight of 1.
  Index add(std::string_view name) {
    if (const Index known = find(name); known != no_index) return known;
    if (!weights.empty()) weights.push_back(1);
    names.emplace_back(name);
    return static_cast<Index>(names.size()) - 1;
  }

  /// The same names, target and weights, for other events.
  [[nodiscard]] EventTypes without_events() const { return {{}, names, target, weights}; }

  /// Compares all members.
  bool operator==(const EventTypes&) const = default;
};

namespace detail {

inline constexpr Size most_event_types = 1000;

/// In a file, this follows the type of an event that would otherwise be read as no choice, such as an
/// impression that was clicked.
inline constexpr std::string_view kept_mark = " (kept)";

/// A type as `EventTypes::names` has it, however a file or an option spells it.
inline std::string type_name(std::string_view text) {
  text.remove_suffix(text.ends_with(kept_mark) ? kept_mark.size() : 0);
  std::string name = lower_case(plain_id(text.substr(0, 256)));
  for (char& letter : name) letter = static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  name.erase(name.find_last_not_of(' ') + 1);
  return name.erase(0, name.find_first_not_of(' '));
}

inline void require_types(Size events, const EventTypes& types) {
  const Size count = std::ssize(types.names);
  require(std::ssize(types.of_event) == (count > 0 ? events : 0) && types.target >= no_index &&
              types.target < count && (types.weights.empty() || std::ssize(types.weights) == count),
          "event types need a name for each type, and a type for each event");
  require_indices("the events' types", Span<const Index>(types.of_event), 0, static_cast<Index>(count));
  for (const float weight : types.weights) require_between("event_weights", weight, 0, 1e6);
}

/// The types of `count` later events, with the numbers, the target and the weights of `known`. There are none
/// if `known` has none. Events with no type are taken to be of the target.
DRREC_COLD inline EventTypes typed_like(const EventTypes& known, const EventTypes& later, Size count) {
  EventTypes types = known.without_events();
  if (known.names.empty()) return types;
  if (later.names.empty() && count > 0)
    types.of_event.assign(count, known.target != no_index ? known.target : types.add(""));
  std::vector<Index> numbers(later.names.size());
  for (std::size_t n = 0; n < numbers.size(); ++n) numbers[n] = types.add(later.names[n]);
  for (const Index type : later.of_event) types.of_event.push_back(numbers[type]);
  return types;
}

/// The types' weights as the option `event_weights` gives them: "view=1,buy=10".
DRREC_COLD inline std::string weights_text(const EventTypes& types) {
  std::string text;
  for (std::size_t n = 0; n < types.weights.size(); ++n) {
    if (types.weights[n] == 1) continue;
    std::array<char, 32> digits{};
    text += sentence(text.empty() ? "" : ",", types.names[n], '=');
    text.append(digits.data(), std::to_chars(digits.data(), &digits.back(), types.weights[n]).ptr);
  }
  return text;
}

}  // namespace detail
}  // namespace drrec
