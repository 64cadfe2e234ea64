#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/named_values.hpp"
#include "drrec/core/tensors.hpp"

namespace drrec {

/// How a trained model scores items. Many models share each kind, so a new model seldom needs serving code.
/// Each kind has a header of its name in this folder.
enum class FormKind {
  prior,         ///< Each item has one score, for everyone.
  vectors,       ///< The product of a user's vector and an item's. A new user is folded in from their items.
  encoder,       ///< The same, with the user's vectors computed from their history by a registered encoder.
  item_to_item,  ///< The sum, over the items of the history, of their rows in a sparse matrix.
  combination    ///< A function of other forms' scores: their weighted sum, or a ranker's network.
};

struct Form;

/// One model of a combination. A part with vectors adds weight x score. Any other adds
/// weight x log(max(score, 0) / the query's best score + floor). If only one part has a weight above 0, the
/// combination gives that part's own scores. A ranker reads neither the weights nor the floors.
struct FormPart {
  Settings settings;                 ///< Those of the part's model.
  std::shared_ptr<const Form> form;  ///< Any kind but a combination.
  double weight = 1;                 ///< With 0, the part is left out of all scores.
  double floor = 0.01;               ///< Keeps the logarithm finite.
};

/// A trained model as it is served and saved: on the host, and in `float`. Copies share their arrays. A model
/// may add tensors of its own, such as its encoder's parameters, and its file keeps them.
struct Form {
  FormKind kind = FormKind::prior;   ///< Says which tensors it needs.
  Scoring scoring = Scoring::dot;    ///< For the kinds with vectors.
  Index vectors_per_query = 1;       ///< For an encoder. An item's score is its best over these.
  Tensors tensors = {};              ///< The arrays, by name.
  std::vector<FormPart> parts = {};  ///< For a combination.

  /// Whether it has the tensor "item_vectors" itself.
  [[nodiscard]] bool has_vectors() const { return kind == FormKind::vectors || kind == FormKind::encoder; }

  /// Whether it is a combination whose parts' best items are ordered by a network.
  [[nodiscard]] bool has_network() const {
    return kind == FormKind::combination && tensors.contains("network.candidates");
  }

  /// The first part that has vectors and a weight, or else this form.
  [[nodiscard]] const Form& with_vectors() const {
    for (const FormPart& part : parts) {
      if (part.weight > 0 && part.form->has_vectors()) return *part.form;
    }
    return *this;
  }

  /// The width of the items' vectors, or 0 if there are none.
  [[nodiscard]] Index dim() const {
    return with_vectors().has_vectors() ? with_vectors().tensors.matrix("item_vectors").cols() : 0;
  }

  /// Adds a copy of a matrix that is in the back end's memory. Name `T` for one of `double`.
  template <std::floating_point T = float, Backend B>
  DRREC_COLD void keep(B& backend, std::string_view name, std::type_identity_t<MatrixOn<const T, B>> matrix) {
    const Size rows = matrix.rows(), cols = matrix.cols();
    std::vector<T> values(rows * cols);
    const Size run = matrix.stride() == cols ? rows : 1;  // The rows that one copy can take.
    for (Index row = 0; row < rows; row += run) {
      backend.copy(values.data() + row * cols, matrix.row(row), run * cols * sizeof(T));
    }
    backend.synchronize();
    if constexpr (std::same_as<T, float>) {
      tensors.add(name, std::move(values), {rows, cols});
    } else {
      tensors.add(name, std::vector<float>(values.begin(), values.end()), {rows, cols});
    }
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

namespace detail {

/// The models that make up a model: the parts of a combination, or else the model itself.
DRREC_COLD inline std::vector<FormPart> parts_of(const Settings& settings, const Form& form) {
  if (form.kind == FormKind::combination) return form.parts;
  return {{settings, std::make_shared<Form>(form)}};
}

/// The one part that ranks, if it has vectors. Throws otherwise, since no vectors would then give the model's
/// scores.
DRREC_COLD inline FormPart part_with_own_vectors(const Settings& settings, const Form& form) {
  std::vector<FormPart> parts = parts_of(settings, form);
  std::erase_if(parts, [](const FormPart& part) { return part.weight == 0; });
  require(parts.size() == 1 && parts[0].form->has_vectors() && !form.has_network(), "the model ",
          strings::shown(settings["model"].text()),
          " has no vectors that give its scores; train one model that has a `dim`, or search among such "
          "models with `models`");
  return parts[0];
}

/// Whether the model's option `storage` asks for 16 bits.
inline bool has_16_bits(const Settings& settings) {
  return settings.includes({{"storage", "half"}});
}

/// A tensor with a number for each item. It is empty if the form has none of this name.
inline Span<const float> item_values(const Form& form, const char* name) {
  return form.tensors.contains(name) ? form.tensors.get<float>(name) : Span<const float>();
}

/// One score, divided among the items of a history. An item may have several shares.
struct ScoreShares {
  struct Share {
    Index item;
    double amount;
    std::optional<double> attention = {};
  };
  std::vector<Share> of_items = {};
  double remainder = 0;
  /// For an encoder with attention, the query vector that gave the score.
  std::optional<Index> interest = {};

  [[nodiscard]] double of_history() const {
    double sum = 0;
    for (const Share& share : of_items) sum += share.amount;
    return sum;
  }

  void scale(double factor) {
    for (Share& share : of_items) share.amount *= factor;
    remainder *= factor;
  }
};

}  // namespace detail
}  // namespace drrec
