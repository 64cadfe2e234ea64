#pragma once

#include <map>
#include <string>
#include <string_view>

#include "drrec/forms/form.hpp"

namespace drrec::test {

/// The bytes of each of a form's tensors whose name starts so, to compare them.
inline std::map<std::string, std::string> tensors_of(const Form& form, std::string_view start = "") {
  std::map<std::string, std::string> all;
  for (const detail::Tensor& tensor : form.tensors.all()) {
    if (tensor.name.starts_with(start)) all[tensor.name] = tensor.bytes;
  }
  return all;
}

}  // namespace drrec::test
