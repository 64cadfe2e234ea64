#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/io/log/detail/input.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::detail {

/// The names and the weights in a text such as "view=1,buy=10".
DRREC_COLD inline std::vector<std::pair<std::string, float>> weights_in(std::string_view text) {
  std::vector<std::pair<std::string, float>> weights;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    const std::size_t equals = std::min(text.find('=', at), text.size());
    end = std::min(text.find(',', equals), text.size());
    const double weight =
        equals < end ? parse_number(type_name(text.substr(equals + 1, end - equals - 1))).value_or(-1) : -1;
    const std::string name = type_name(text.substr(at, equals - at));
    require<OptionError>(
        weight >= 0 && weight <= 1e6 &&
            std::ranges::count(weights, name, &std::pair<std::string, float>::first) == 0,
        "`event_weights` needs each type once, with a weight from 0 to 1e6, as in view=1,buy=10, not ",
        shown(text));
    weights.emplace_back(name, weight);
  }
  return weights;
}

/// Collects the types of a log's events.
class TypeColumn {
 public:
  void add(std::string_view text) {
    if (is_past_limit()) return;
    const Index spelling = spellings_.add(text);
    if (spelling == std::ssize(numbers_)) numbers_.push_back(types_.add(type_name(text)));
    types_.of_event.push_back(numbers_[spelling]);
  }

  /// Such a column is no column of types, and gives none.
  [[nodiscard]] bool is_past_limit() const { return spellings_.size() > most_event_types; }

  /// Gives a type with no name to the events of a file that has no such column, if other files have one.
  void end_file(Index events) {
    if (!types_.names.empty() && std::ssize(types_.of_event) < events)
      types_.of_event.resize(events, types_.add(""));
  }

  EventTypes take() && { return is_past_limit() ? EventTypes() : std::move(types_); }

 private:
  IdMap spellings_;
  std::vector<Index> numbers_;  ///< Each spelling's type.
  EventTypes types_;
};

/// Sets the target and the weights. A first log must have each type that they name. A later one, such as a
/// day with no purchase or a test with no column of types, need not.
DRREC_COLD inline void choose_types(const NamedFile& log, const ReadOptions& options, bool is_first,
                                    EventTypes& types) {
  const auto number_of = [&](const std::string& name, const char* option) {
    if (!is_first) return types.add(name);
    if (types.names.empty())
      log.fail_file(option, " needs the events' types; choose their column with `event_column`");
    const Index type = types.find(name);
    if (type != no_index && std::ranges::count(types.of_event, type) > 0) return type;
    std::string known;
    for (std::size_t n = 0; n < std::min<std::size_t>(types.names.size(), 20); ++n)
      known += sentence(n > 0 ? ", " : "", shown(types.names[n]));
    log.fail_file("no event is of the type ", shown(name), "; check ", option,
                  ", or the filters; the types are ", known);
  };
  if (!is_first && types.names.empty()) return;
  if (!options.target.empty()) types.target = number_of(type_name(options.target), "`target`");
  for (const auto& [name, weight] : weights_in(options.event_weights)) {
    const Index type = number_of(name, "`event_weights`");
    types.weights.resize(types.names.size(), 1);
    types.weights[type] = weight;
  }
}

}  // namespace drrec::detail
