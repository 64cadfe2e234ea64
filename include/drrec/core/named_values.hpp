#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/core/error.hpp"

namespace drrec {

/// The value of an option or a metric: nothing, true or false, a number, or text.
class Value {
 public:
  /// A whole number is not negative, and keeps all 64 bits, as a seed needs.
  enum class Type { none, boolean, whole, real, text };

  Value() = default;

  /// A `bool` becomes `boolean`, a negative integer `real`, and any other integer `whole`.
  template <std::integral I>
  Value(I value) : number_(static_cast<double>(value)), whole_(static_cast<std::uint64_t>(value)) {
    type_ = std::same_as<I, bool> ? Type::boolean : (number_ < 0 ? Type::real : Type::whole);
  }

  /// The type is `real`, even if the number has no fraction.
  Value(double value) : type_(Type::real), number_(value) {}

  /// Copies the text, which must not be null.
  DRREC_COLD Value(const char* text) : type_(Type::text), text_(text) {}

  /// The type is `text`, even if it spells a number.
  Value(std::string text) : type_(Type::text), text_(std::move(text)) {}

  /// `none` for a default-constructed value.
  [[nodiscard]] Type type() const { return type_; }

  /// True for `whole` and `real`. A `bool` is not a number.
  [[nodiscard]] bool is_number() const { return type_ == Type::whole || type_ == Type::real; }

  /// The value as a number, or as a `bool`. Text is 0.
  template <class T>
  requires std::integral<T> || std::floating_point<T>
  [[nodiscard]] T as() const {
    return type_ == Type::whole ? static_cast<T>(whole_) : static_cast<T>(number_);
  }

  /// The value as it is typed. A number has the fewest digits that read back as the same number.
  [[nodiscard]] DRREC_COLD std::string text() const {
    if (type_ == Type::boolean) return whole_ != 0 ? "true" : "false";
    if (type_ == Type::whole) return strings::sentence(whole_);
    if (type_ != Type::real) return text_;
    std::array<char, 32> digits{};
    char* first = digits.data();
    return {first, std::to_chars(first, first + digits.size(), number_, std::chars_format::general).ptr};
  }

  /// Numbers are equal if their values are, whatever their types.
  bool operator==(const Value& other) const {
    if (type_ != other.type_) return is_number() && other.is_number() && number_ == other.number_;
    return number_ == other.number_ && whole_ == other.whole_ && text_ == other.text_;
  }

 private:
  Type type_ = Type::none;
  double number_ = 0;
  std::uint64_t whole_ = 0;
  std::string text_;
};

/// Values by name, in the order in which they were first set: a flat JSON object.
class NamedValues {
 public:
  /// What iteration yields.
  struct Entry {
    std::string name;  ///< Unique among the entries, and case-sensitive.
    Value value;       ///< The latest that was set for this name.
  };

  NamedValues() = default;

  /// From a list such as `{{"dim", 64}, {"lr", 0.01}}`. A repeated name keeps its last value.
  DRREC_COLD NamedValues(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) set(entry.name, entry.value);
  }

  /// Appends an entry, or replaces the value of an existing one, which keeps its position.
  DRREC_COLD void set(std::string_view name, const Value& value) {
    for (Entry& entry : entries_) {
      if (entry.name != name) continue;
      entry.value = value;
      return;
    }
    entries_.push_back({std::string(name), value});
  }

  /// Sets all that `others` holds.
  DRREC_COLD void update(const NamedValues& others) {
    for (const Entry& entry : others) set(entry.name, entry.value);
  }

  /// Null if there is no such name.
  [[nodiscard]] DRREC_COLD const Value* find(std::string_view name) const {
    for (const Entry& entry : entries_) {
      if (entry.name == name) return &entry.value;
    }
    return nullptr;
  }

  /// Whether the name has been set, even if to a value of type `none`.
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Throws if there is no such name.
  DRREC_COLD const Value& operator[](std::string_view name) const {
    const Value* value = find(name);
    if (value == nullptr) detail::fail("there is no value named ", strings::shown(name));
    return *value;
  }

  /// The number of this name, or `fallback` if there is none.
  [[nodiscard]] double number_or(std::string_view name, double fallback) const {
    const Value* value = find(name);
    return value != nullptr && value->is_number() ? value->as<double>() : fallback;
  }

  /// Whether each of `others` is here, with the same value.
  [[nodiscard]] DRREC_COLD bool includes(const NamedValues& others) const {
    for (const Entry& entry : others) {
      if (!contains(entry.name) || (*this)[entry.name] != entry.value) return false;
    }
    return true;
  }

  /// Equal if both have the same names with equal values, in any order.
  bool operator==(const NamedValues& others) const { return includes(others) && others.includes(*this); }

  /// Whether no name has been set.
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// The first entry. Setting a new name invalidates all pointers to entries.
  [[nodiscard]] const Entry* begin() const { return entries_.data(); }

  /// One past the last entry.
  [[nodiscard]] const Entry* end() const { return entries_.data() + entries_.size(); }

 private:
  std::vector<Entry> entries_;
};

/// Values of a model's options. Complete settings have every option, and the model's name under "model".
using Settings = NamedValues;

}  // namespace drrec
