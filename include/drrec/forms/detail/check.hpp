#pragma once

#include <cmath>

#include "drrec/forms/combination.hpp"
#include "drrec/forms/vectors.hpp"

namespace drrec::detail {

/// It is kept out of its cold caller, where its loop would not be vectorised.
__attribute__((noinline, hot)) inline bool all_finite(Span<const float> values) {
  int finite = 1;
  for (const float value : values) finite &= std::isfinite(value) ? 1 : 0;
  return finite != 0;
}

/// Checks that the form's tensors fit its users and items, so that serving can trust them.
DRREC_COLD inline void check(const Form& form, Index users, Index items) {
  const Tensors& tensors = form.tensors;
  for (const Tensor& tensor : tensors.all()) {
    if (tensor.dtype == dtype_of<float>() && !all_finite(elements_of<float>(tensor)))
      fail("the model's tensor ", shown(tensor.name), " is not finite");
  }
  for (const char* name : {"item_scores", "item_weights"}) {
    if (tensors.contains(name)) static_cast<void>(tensors.get<float>(name, {items}));
  }
  require(
      form.vectors_per_query >= 1 && form.vectors_per_query <= (form.kind == FormKind::encoder ? 1024 : 1),
      "the model cannot have ", form.vectors_per_query, " vectors for a query");
  if (form.kind == FormKind::vectors) check_vectors(form, users, items);
  if (form.kind == FormKind::encoder) check_item_vectors(form, items);
  check_item_to_item(form, users, items);
  check_combination(form);
  for (const FormPart& part : form.parts) check(*part.form, users, items);
}

}  // namespace drrec::detail
