#pragma once

#include <cmath>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/named_values.hpp"
#include "drrec/core/tensors.hpp"

namespace drrec {

/// How a trained model scores items. Many models share each kind, so a new model seldom needs serving code.
enum class FormKind {
  prior,         ///< Each item has one score, for everyone.
  vectors,       ///< The product of a user's vector and an item's. A new user is folded in from their items.
  encoder,       ///< The same, with the user's vectors computed from their history by a registered encoder.
  item_to_item,  ///< The sum, over the items of the history, of their rows in a sparse matrix.
  blend          ///< A weighted sum over other forms.
};

struct Form;

/// One model of a blend. A part with vectors adds weight x score. Any other adds
/// weight x log(max(score, 0) / the query's best score + floor). A part with a weight of 0 adds nothing, and
/// if only one has a weight, the blend gives that part's own scores.
struct BlendPart {
  Settings settings;
  std::shared_ptr<const Form> form;
  double weight = 1;
  double floor = 0.01;
};

/// A trained model as it is served and saved: on the host, and in `float`. The functions below make one. A
/// model may add tensors of its own, such as its encoder's parameters, and its file keeps them.
struct Form {
  FormKind kind = FormKind::prior;
  Scoring scoring = Scoring::dot;
  Index vectors_per_query = 1;  ///< For an encoder. An item's score is its best over these.
  Tensors tensors = {};
  std::vector<BlendPart> parts = {};  ///< For a blend.

  [[nodiscard]] bool has_vectors() const { return kind == FormKind::vectors || kind == FormKind::encoder; }

  /// The number of a blend's first part that has vectors, or `no_index`.
  [[nodiscard]] Index vector_part() const {
    for (Index n = 0; n < std::ssize(parts); ++n) {
      if (parts[n].form->has_vectors()) return n;
    }
    return no_index;
  }

  /// This form, or for a blend the first part that has vectors.
  [[nodiscard]] const Form& with_vectors() const {
    return vector_part() == no_index ? *this : *parts[vector_part()].form;
  }

  /// The width of the items' vectors, or 0 if there are none.
  [[nodiscard]] Index dim() const {
    return with_vectors().has_vectors() ? with_vectors().tensors.matrix("item_vectors").cols() : 0;
  }

  /// Adds a copy of a matrix that is in the back end's memory.
  template <Backend B>
  void keep(B& backend, std::string_view name, std::type_identity_t<MatrixOn<const float, B>> matrix) {
    const Size rows = matrix.rows(), cols = matrix.cols();
    std::vector<float> values(rows * cols);
    const Size run = matrix.stride() == cols ? rows : 1;  // The rows that one copy can take.
    for (Index row = 0; row < rows; row += run) {
      backend.copy(values.data() + row * cols, matrix.row(row), run * cols * sizeof(float));
    }
    backend.synchronize();
    tensors.add(name, std::move(values), {rows, cols});
  }

  /// The inverse of `keep`, for a matrix whose rows have no gaps. Throws unless it has the tensor's shape.
  template <Backend B>
  void restore(B& backend, std::string_view name, std::type_identity_t<MatrixOn<float, B>> matrix) const {
    detail::require(matrix.stride() == matrix.cols(), "Form::restore: the matrix has gaps between its rows");
    backend.copy(matrix.data(), tensors.matrix(name, matrix.rows(), matrix.cols()).data(),
                 Size{matrix.rows()} * matrix.cols() * sizeof(float));
    backend.synchronize();
  }
};

/// A score for each item. With none, an item's score is its number of training events.
inline Form prior_form(std::vector<float> scores = {}) {
  Form form;
  if (!scores.empty()) form.tensors.add("item_scores", std::move(scores));
  return form;
}

template <Backend B>
Form vectors_form(B& backend, std::type_identity_t<MatrixOn<const float, B>> users,
                  std::type_identity_t<MatrixOn<const float, B>> items, Scoring scoring = Scoring::dot) {
  Form form{FormKind::vectors, scoring};
  form.keep(backend, "user_vectors", users);
  form.keep(backend, "item_vectors", items);
  return form;
}

template <Backend B>
Form encoder_form(B& backend, std::type_identity_t<MatrixOn<const float, B>> items,
                  Scoring scoring = Scoring::dot, Index vectors_per_query = 1) {
  Form form{FormKind::encoder, scoring, vectors_per_query};
  form.keep(backend, "item_vectors", items);
  return form;
}

/// `neighbours` is items x items, and `weights` has a value for each of its entries. An item of the history
/// adds its row to the scores. docs/simple-models.md has the settings that change by how much.
inline Form item_to_item_form(const Csr& neighbours, std::vector<float> weights) {
  const auto copy = [](Span<const Index> values) { return std::vector<Index>(values.begin(), values.end()); };
  Form form{FormKind::item_to_item};
  form.tensors.add("neighbours.offsets", copy(neighbours.offsets()));
  form.tensors.add("neighbours.items", copy(neighbours.columns()));
  form.tensors.add("neighbours.weights", std::move(weights));
  return form;
}

namespace detail {

inline constexpr Size most_blend_parts = 16;

/// Each item's total event weight. It is empty if the events had no weights.
inline Span<const float> item_weights_of(const Form& form) {
  return form.tensors.contains("item_weights") ? form.tensors.get<float>("item_weights")
                                               : Span<const float>();
}

/// Weighted rows that lie in a form's tensors.
struct SparseRows {
  Span<const Index> offsets, columns;
  Span<const float> weights;

  DRREC_COLD SparseRows(const Tensors& tensors, const std::string& name, Size rows)
      : offsets(tensors.get<Index>(name + ".offsets", {rows + 1})),
        columns(tensors.get<Index>(name + ".items", {offsets[rows]})),
        weights(tensors.get<float>(name + ".weights", {columns.size()})) {}

  void check(Index cols) const {
    require(offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()),
            "the offsets of the model's sparse rows must rise from 0");
    require_indices("a sparse row of the model", columns, 0, cols);
  }
};

inline bool all_finite(std::string_view bytes) {
  const auto* values = reinterpret_cast<const float*>(bytes.data());
  int finite = 1;
  for (std::size_t k = 0; k < bytes.size() / sizeof(float); ++k) finite &= std::isfinite(values[k]) ? 1 : 0;
  return finite != 0;
}

/// Checks that the form's tensors fit its users and items, so that serving can trust them.
DRREC_COLD inline void check(const Form& form, Index users, Index items) {
  const Tensors& tensors = form.tensors;
  for (const Tensor& tensor : tensors.all()) {
    if (tensor.dtype == dtype_of<float>() && !all_finite(tensor.bytes))
      fail("the model's tensor ", shown(tensor.name), " is not finite");
  }
  for (const char* name : {"item_scores", "item_weights"}) {
    if (tensors.contains(name)) static_cast<void>(tensors.get<float>(name, {items}));
  }
  if (tensors.contains("user_histories.offsets")) SparseRows(tensors, "user_histories", users).check(items);
  require((form.kind == FormKind::blend) != form.parts.empty() && std::ssize(form.parts) <= most_blend_parts,
          "only a blend has parts, and it has from 1 to ", most_blend_parts);
  double total = 0;
  for (const BlendPart& part : form.parts) {
    require(part.form != nullptr && part.form->kind != FormKind::blend && part.settings.contains("model"),
            "a blend's part needs a form that is not a blend, and settings that name its model");
    require_between("weight", part.weight, 0, 1e9);
    require_between("floor", part.floor, 1e-9, 1e9);
    check(*part.form, users, items);
    total += part.weight;
  }
  require(form.parts.empty() || total > 0, "a blend needs a part with a weight above 0");
  if (form.kind == FormKind::item_to_item) SparseRows(tensors, "neighbours", items).check(items);
  require(
      form.vectors_per_query >= 1 && form.vectors_per_query <= (form.kind == FormKind::encoder ? 1024 : 1),
      "the model cannot have ", form.vectors_per_query, " vectors for a query");
  if (!form.has_vectors()) return;
  const Index dim = tensors.matrix("item_vectors", items).cols();
  require(dim > 0, "the model's vectors are empty");
  to_index("users and items", Size{users} + items);
  if (form.kind == FormKind::vectors) static_cast<void>(tensors.matrix("user_vectors", users, dim));
}

}  // namespace detail
}  // namespace drrec
