#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "drrec/core/detail/value_text.hpp"

namespace drrec {

/// Stands between the values of an option that is a list. It is ASCII's unit separator.
inline constexpr char list_mark = '\x1F';

/// The numbers that an option accepts.
struct Range {
  double least = 0;  ///< The smallest that is accepted.
  /// The largest. The default is 1e30, or for a whole number, the largest `Index`.
  double most = detail::largest_option;
  bool below_most = false;  ///< Whether `most` itself is refused.

  /// From 1e-30 up, so that 0 is refused.
  static constexpr Range positive() { return {detail::smallest_option}; }
  /// From 0 to below 1, as for a dropout rate.
  static constexpr Range fraction() { return {0, 1, true}; }
};

/// One row of a model's option table. The program's flags and help, the JSON in files and the search space
/// are all made from these rows.
struct Option {
  const char* name;       ///< In lower case with underscores. The flag is the same with dashes.
  Value value = {};       ///< The default. Its type is the option's type.
  const char* help = "";  ///< One line for the program's help.
  Range range = {};       ///< For a number.
  std::vector<const char*> choices = {};  ///< For text. With none, any text is accepted.

  /// The values that the search may step through, in rising order. Empty: the option is not searched.
  std::vector<double> search = {};

  /// Whether the option has an effect with these settings. Null: it always has.
  bool (*applies)(const Settings&) = nullptr;

  /// Whether it is worth searching with these settings. Null: whenever it applies.
  bool (*worth_searching)(const Settings&) = nullptr;

  /// For a number that only serving reads: the search's first step in tuning it, which needs no training.
  double (*serving_step)(const Settings&) = nullptr;

  /// What the data must have for the search to vary this option. `items` is a table of items.
  enum class Needs { nothing, times, repeats, items, no_items };
  Needs needs = Needs::nothing;  ///< The search leaves the option at its default on a log that lacks this.

  bool is_duration = false;  ///< Whether it is a number of days, which may be given as text such as "12h".

  bool is_list = false;  ///< Whether it is text that holds several values, with `list_mark` between them.
  const char* placeholder = "";  ///< For text, what a program's help calls it, such as "FILE".
  /// If false, `value` gives only the type, and `help` says what happens without the option.
  bool has_default = true;

  /// `given` as a value of this option. Throws `OptionError` if it is of another type or out of range. In
  /// text, a dash stands for an underscore.
  [[nodiscard]] DRREC_COLD Value checked(const Value& given) const {
    using Type = Value::Type;
    if (value.type() == Type::boolean && given.type() == Type::boolean) return given;
    if (is_duration && given.type() == Type::text) {
      if (const Value days = detail::days_in(given.text()); days.is_number()) return checked(days);
    }
    if (value.type() == Type::text) {
      if (choices.empty()) return given.text();
      const auto dash = [](char letter) { return letter == '_' ? '-' : letter; };
      for (const char* choice : choices) {
        if (std::ranges::equal(given.text(), std::string_view(choice), {}, dash, dash)) return choice;
      }
    }
    const auto x = given.as<double>();
    if (value.is_number() && given.is_number() && x >= range.least && x <= most() &&
        !(range.below_most && x == range.most)) {
      if (value.type() == Type::real) return x;
      if (given.type() == Type::whole) return given;
      if (x == std::floor(x) && x < 0x1p53) return static_cast<Size>(x);
    }
    detail::fail<OptionError>("the option `", name, "` needs ", accepted(), ", not ",
                              strings::shown(given.text()));
  }

  /// An entry of `search` as a value of this option. For a switch, 0 is false.
  [[nodiscard]] Value searched(double entry) const {
    return value.type() == Value::Type::boolean ? Value(entry != 0) : checked(entry);
  }

  /// What the option accepts, in words.
  [[nodiscard]] DRREC_COLD std::string accepted() const {
    if (value.type() == Value::Type::boolean) return "true or false";
    if (is_duration) return "a time above 0, such as 30d, 12h or 2w";
    if (value.type() == Value::Type::text && choices.empty()) return "text";
    if (value.type() == Value::Type::real) {
      return strings::sentence("a number from ", range.least, range.below_most ? " to below " : " to ",
                               range.most);
    }
    if (value.is_number()) {
      return strings::sentence("a whole number from ", static_cast<Size>(range.least), " to ",
                               most() < 0x1p64 ? static_cast<std::uint64_t>(most()) : ~std::uint64_t{0});
    }
    std::string text;
    for (const char* choice : choices) text.append(text.empty() ? "" : " or ").append(choice);
    return text;
  }

 private:
  /// A whole number fits an `Index`, unless the range says otherwise.
  [[nodiscard]] double most() const {
    const bool unbounded = value.type() == Value::Type::whole && range.most == detail::largest_option;
    return unbounded ? std::numeric_limits<Index>::max() : range.most;
  }
};

/// The row of a model that draws random numbers. Training fills it in from its own seed.
DRREC_COLD inline Option seed_option() {
  return {"seed", 1, "The seed of all random numbers", {0, 0x1p64}};
}

/// The row of a model with vectors. The search widens a model once it has tuned it.
DRREC_COLD inline Option dim_option(Index usual = 32) {
  return {.name = "dim",
          .value = usual,
          .help = "The width of the vectors",
          .range = {1, 1 << 16},
          .search = {16, 32, 64, 128, 256, 512, 1024}};
}

/// The row of a model whose matrices or neighbours may be kept in 16 bits. Training rounds its form, so the
/// model itself need not read it.
DRREC_COLD inline Option storage_option() {
  return {.name = "storage",
          .value = "full",
          .help = "half rounds the trained model to 16 bits, which about halves its file",
          .choices = {"full", "half"}};
}

/// The row of a model that can learn from `TrainingData::features`. The search also tries the model with 0,
/// so that a report can say what they add.
DRREC_COLD inline Option features_option() {
  return {
      .name = "features",
      .value = 1.0,
      .help = "The weight of an item's tokens beside its ID, if there is a table of items; 0 leaves them out",
      .range = {0, 1e3},
      .search = {0, 1, 4, 16},
      .needs = Option::Needs::items};
}

/// The row of a model whose items' ID rows may learn more slowly than its tokens' rows, so that it relies on
/// those.
DRREC_COLD inline Option id_rate_option() {
  return {.name = "id_rate",
          .value = 1.0,
          .help = "With features, the learning rate of the items' ID rows, as a share of that of the rest",
          .range = {1e-6, 1e3},
          .search = {0.03, 0.1, 0.3, 1},
          .applies = [](const Settings& s) { return s.number_or("features", 0) > 0; },
          .needs = Option::Needs::items};
}

/// The row that lets a model with vectors take a multiple of each item's log popularity off its score.
/// Serving applies it, so the model itself need not read it.
DRREC_COLD inline Option popularity_penalty_option(double (*first_step)(const Settings&)) {
  return {.name = "popularity_penalty",
          .value = 0.0,
          .help = "Each item's score is lowered by this times the log of its number of events",
          .range = {-1e6, 1e6},
          .serving_step = first_step};
}

}  // namespace drrec
