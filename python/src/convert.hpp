#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/workflow/summaries.hpp"

/// Between Python's objects and the library's values. All of it needs the GIL.
namespace drrec::python {

namespace nb = nanobind;
using namespace strings;

/// An option and any value, as a keyword is typed.
inline std::string keyword_with(const std::string& option, const std::string& value) {
  if (option == "item_list" || option == "from" || option == "before")
    return option == "item_list" ? "items" : (option == "from" ? "since" : "until");
  if (value.empty()) return option == "history" ? "history=" : option;
  if (value == "true" || value == "false") return option + (value == "true" ? "=True" : "=False");
  const char* quote = detail::value_in(value).is_number() || value.starts_with('\'') ? "" : "'";
  return sentence(option, '=', quote, value, quote);
}

inline nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

/// Bytes that are not UTF-8 become lone surrogates, as in Python's file names.
inline nb::object text_of(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

/// Calls a function of the package's module `_ids`.
inline nb::object ids_helper(const char* name, auto... arguments) {
  return nb::module_::import_("drrec._ids").attr(name)(arguments...);
}

/// An integer and its digits are the same ID.
inline std::string id_of(nb::handle id) {
  if (PyBytes_Check(id.ptr()))
    return {PyBytes_AsString(id.ptr()), static_cast<std::size_t>(PyBytes_Size(id.ptr()))};
  if (PyUnicode_Check(id.ptr()))
    return id_of(checked(PyUnicode_AsEncodedString(id.ptr(), "utf-8", "surrogateescape")));
  if (PyBool_Check(id.ptr()) || PyIndex_Check(id.ptr()) == 0) return id_of(ids_helper("plain_id", id));
  return nb::str(checked(PyNumber_Index(id.ptr()))).c_str();
}

inline std::vector<std::string> ids_of(nb::handle ids, const char* keyword) {
  const bool is_plain = nb::isinstance<nb::list>(ids) || nb::isinstance<nb::tuple>(ids);
  std::vector<std::string> all;
  for (const nb::handle id : is_plain ? nb::borrow(ids) : ids_helper("id_list", ids, keyword))
    all.push_back(id_of(id));
  return all;
}

/// A summary as lists, dicts and plain values. JSON has no infinity, so "inf" stands for it.
inline nb::object object_of(const workflow::Json& json) {
  if (json.is_null()) return nb::none();
  if (json.is_boolean()) return nb::bool_(json.get<bool>());
  if (json.is_number_integer())
    return json.is_number_unsigned() ? nb::int_(json.get<std::uint64_t>()) : nb::int_(json.get<Size>());
  if (json.is_number() || json == "inf")
    return nb::float_(json.is_number() ? json.get<double>() : detail::infinity<double>);
  if (json.is_string()) return text_of(bytes_of_json_text(json.get<std::string>()));
  nb::list list;
  nb::dict dict;
  for (const auto& member : json.items()) {
    if (json.is_array()) list.append(object_of(member.value()));
    if (json.is_object()) dict[text_of(member.key())] = object_of(member.value());
  }
  return json.is_array() ? nb::object(list) : nb::object(dict);
}

inline nb::list texts_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return list;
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

/// One of a call's own keywords, checked as an option of a model is.
inline Value keyword(const NamedValues& given, const Option& option) {
  return given.contains(option.name) ? option.checked(given[option.name]) : option.value;
}

inline int threads_in(const NamedValues& given) {
  return keyword(given, {"threads", 0, "", {0, 1024}}).as<int>();
}

/// A NumPy array that takes over these values.
template <class T>
requires std::is_arithmetic_v<T> nb::object array_of(std::vector<T> values) {
  values.reserve(1);  // NumPy needs an address even for no values.
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* erased) noexcept { delete static_cast<std::vector<T>*>(erased); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

}  // namespace drrec::python
