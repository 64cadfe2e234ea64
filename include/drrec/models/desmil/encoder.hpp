#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include "drrec/forms/encoder.hpp"
#include "drrec/sequence/interest_attention.hpp"

namespace drrec {
namespace detail {

inline constexpr const char* desmil_name = "desmil";

/// Calls visit(name, matrix) for each part of the attention's flat `parameters`, by its name in a form.
template <Backend B, std::floating_point T>
void visit_attention(const InterestExtractorOptions& o, T* parameters,
                     const std::invocable<const char*, MatrixOn<T, B>> auto& visit) {
  const MatrixOn<T, B> positions(parameters, o.history_length, o.dim),
      w1(positions.row(o.history_length), o.hidden, o.dim);
  visit("attention.positions", positions);
  visit("attention.w1", w1);
  visit("attention.w2", MatrixOn<T, B>(w1.row(o.hidden), o.interests, o.hidden));
}

}  // namespace detail

/// Computes the interests of a saved DESMIL model. It is an `Encoder`, and needs none of the code for
/// training.
template <Backend B>
class DesmilEncoder {
 public:
  /// Throws unless the form has the attention's tensors.
  DRREC_COLD DesmilEncoder(B& backend, const Settings& settings, const Form& form)
      : options_{.dim = form.dim(),
                 .hidden = form.tensors.matrix("attention.w1", no_index, form.dim()).rows(),
                 .interests = form.vectors_per_query,
                 .history_length = form.tensors.matrix("attention.positions", no_index, form.dim()).rows(),
                 .unit_length = form.scoring == Scoring::cosine} {
    const Value* positions = settings.find("positions");
    if (positions != nullptr && *positions != "newest_in_attention") {
      detail::require(*positions == "oldest_in_values", "the model's positions are none that this drrec has");
      options_.positions = Positions::oldest_in_values;
    }
    attention_.resize(InterestAttention<B>(backend, options_).parameter_count());
    detail::visit_attention<B>(options_, attention_.data(), [&](const char* name, MatrixOn<float, B> part) {
      form.restore(backend, name, part);
    });
  }

  /// Adjacent rows for each history, one for each interest.
  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const {
    return InterestAttention<B>(backend, options_).infer(histories, items, attention_);
  }

  // The rest serves explanations, which are made on the host, and is not public API.

  DRREC_COLD detail::Attention attend(B& backend, Span<const Index> history, MatrixOn<const float, B> items)
      const requires std::same_as<typename B::Space, Host> {
    const auto length = static_cast<Index>(std::min<Size>(history.size(), options_.history_length));
    const std::array<Index, 2> offsets{0, length};
    Matrix<float, B> interests(backend, options_.interests, options_.dim);
    detail::AttentionContext<B, float> context;
    InterestAttention<B>(backend, options_)
        .attend(context, {{offsets.data(), 2}, {history.end() - length, length}}, items, attention_,
                interests);
    detail::Attention pooled;
    for (Index j = 0; j < options_.interests; ++j) {
      const float* row = context.attention.view().row(j);
      pooled.weights.insert(pooled.weights.end(), row, row + length);
      pooled.scales.push_back(options_.unit_length ? context.scales.data()[j] : 1);
    }
    return pooled;
  }

 private:
  InterestExtractorOptions options_;
  Buffer<float, B> attention_;
};

}  // namespace drrec
