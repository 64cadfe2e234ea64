#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/models/description.hpp"

/// Between Python's objects and the library's values. All of it needs the GIL.
namespace drrec::python {

namespace nb = nanobind;
using namespace strings;

/// A message of the library, with the options that it names in backticks rewritten as keywords.
inline std::string with_keywords(std::string_view message) {
  const NamedValues irregular{{"header = true", "header=True"},
                              {"header = false", "header=False"},
                              {"date_order = day_first", "date_order='dmy'"},
                              {"date_order = month_first", "date_order='mdy'"},
                              {"budget_seconds", "budget"},
                              {"most_trials", "trials"},
                              {"for_history", "history="}};
  std::string text;
  for (std::size_t open = 0; (open = message.find('`')) != std::string_view::npos;) {
    const std::size_t close = message.find('`', open + 1);
    if (close == std::string_view::npos) break;
    const std::string mention(message.substr(open + 1, close - open - 1));
    const std::size_t equals = mention.find(" = ");
    text += message.substr(0, open);
    if (const Value* keyword = irregular.find(mention)) {
      text += keyword->text();
    } else if (equals == std::string::npos) {
      text += mention;
    } else {
      const std::string value = mention.substr(equals + 3);
      const char* quote = detail::value_in(value).is_number() || value.starts_with('\'') ? "" : "'";
      text += sentence(mention.substr(0, equals), '=', quote, value, quote);
    }
    message.remove_prefix(close + 1);
  }
  return text.append(message);
}

inline nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// Bytes that are not UTF-8 become lone surrogates, as in Python's file names.
inline nb::object text_of(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

/// An integer and its digits are the same ID.
inline std::string id_of(nb::handle id) {
  if (PyBytes_Check(id.ptr()))
    return {PyBytes_AS_STRING(id.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(id.ptr()))};
  if (PyUnicode_Check(id.ptr()))
    return id_of(checked(PyUnicode_AsEncodedString(id.ptr(), "utf-8", "surrogateescape")));
  if (PyBool_Check(id.ptr()) || PyIndex_Check(id.ptr()) == 0)
    throw nb::type_error(sentence("an ID must be text or an integer, not ", nb::repr(id).c_str()).c_str());
  return nb::str(checked(PyNumber_Index(id.ptr()))).c_str();
}

inline std::vector<std::string> ids_of(nb::handle ids, const char* keyword) {
  if (PyUnicode_Check(ids.ptr()) || PyBytes_Check(ids.ptr()) || !nb::isinstance<nb::iterable>(ids))
    throw nb::type_error(sentence(keyword, " needs a list of IDs, not ", nb::repr(ids).c_str()).c_str());
  std::vector<std::string> all;
  for (const nb::handle id : ids) all.push_back(id_of(id));
  return all;
}

inline nb::object object_of(const Value& value) {
  if (value.type() == Value::Type::none) return nb::none();
  if (value.type() == Value::Type::boolean) return nb::bool_(value.as<bool>());
  if (value.type() == Value::Type::whole) return nb::int_(value.as<std::uint64_t>());
  return value.is_number() ? nb::float_(value.as<double>()) : text_of(value.text());
}

inline nb::dict dict_of(const NamedValues& values) {
  nb::dict dict;
  for (const auto& [name, value] : values) dict[text_of(name)] = object_of(value);
  return dict;
}

inline void append(std::vector<std::string>& messages, const std::vector<std::string>& more) {
  messages.insert(messages.end(), more.begin(), more.end());
}

inline nb::list texts_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return list;
}

/// For warnings.
inline nb::list messages_of(std::vector<std::string> messages) {
  for (std::string& message : messages) message = with_keywords(message);
  return texts_of(messages);
}

/// Keywords as values. Those that are None are left out.
inline NamedValues values_of(const nb::dict& keywords) {
  NamedValues values;
  for (const auto [key, value] : keywords) {
    const std::string name = id_of(key);
    std::uint64_t whole = 0;
    double real = 0;
    if (value.is_none()) continue;
    if (PyBool_Check(value.ptr())) {
      values.set(name, value.is(Py_True));
    } else if (PyUnicode_Check(value.ptr())) {
      values.set(name, id_of(value));
    } else if (PyIndex_Check(value.ptr()) != 0 && nb::try_cast(value, whole)) {
      values.set(name, whole);
    } else if (nb::try_cast(value, real)) {
      values.set(name, real);
    } else {
      throw nb::type_error(
          sentence(name, " needs a number, text, True or False, not ", nb::repr(value).c_str()).c_str());
    }
  }
  return values;
}

/// A call's own keywords, each checked as an option of a model is.
class Keywords {
 public:
  explicit Keywords(const nb::dict& keywords) : values_(values_of(keywords)) {}

  [[nodiscard]] std::optional<Index> count(const char* name, double least = 1) const {
    return get<Index>({name, 1, "", {least}});
  }
  [[nodiscard]] std::optional<double> number(const char* name, Range range) const {
    return get<double>({name, 1.0, "", range});
  }
  [[nodiscard]] std::optional<bool> flag(const char* name) const { return get<bool>({name, false}); }
  [[nodiscard]] std::uint64_t seed() const { return get<std::uint64_t>(seed_option()).value_or(1); }
  [[nodiscard]] int threads() const { return get<int>({"threads", 0, "", {0, 1024}}).value_or(0); }

  [[nodiscard]] std::optional<std::string> text(const char* name,
                                                std::vector<const char*> choices = {}) const {
    const Value* value = values_.find(name);
    if (value == nullptr) return std::nullopt;
    return Option{name, "", "", {}, std::move(choices)}.checked(*value).text();
  }

  [[nodiscard]] std::optional<Family> family() const {
    const std::optional<std::string> name = text("family", {"graph", "sequence"});
    return name ? std::optional(name == "graph" ? Family::graph : Family::sequence) : std::nullopt;
  }

 private:
  template <class T>
  requires std::is_arithmetic_v<T>
  [[nodiscard]] std::optional<T> get(const Option& option) const {
    const Value* value = values_.find(option.name);
    return value != nullptr ? std::optional(option.checked(*value).as<T>()) : std::nullopt;
  }

  NamedValues values_;
};

/// A NumPy array that takes over these values.
template <class T>
requires std::is_arithmetic_v<T> nb::object array_of(std::vector<T> values) {
  values.reserve(1);  // NumPy needs an address even for no values.
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* erased) noexcept { delete static_cast<std::vector<T>*>(erased); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

}  // namespace drrec::python
