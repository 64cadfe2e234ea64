#pragma once

#include <algorithm>
#include <array>

#include "drrec/models/desmil_options.hpp"
#include "drrec/models/encoders.hpp"

namespace drrec::detail {

/// A matrix among the attention's parameters.
struct AttentionPart {
  const char* name;
  Index rows, cols;
};

/// In the order in which `InterestExtractor` lays them out.
inline std::array<AttentionPart, 3> attention_parts(const DesmilOptions& options) {
  return {{{"attention.positions", options.history_length, options.dim},
           {"attention.w1", options.hidden, options.dim},
           {"attention.w2", options.interests, options.hidden}}};
}

/// Overwrites the extractor's parameters with those that a form keeps.
template <Backend B>
void restore_attention(B& backend, const DesmilOptions& options, const Form& form, float* parameters) {
  for (const AttentionPart& part : attention_parts(options)) {
    form.restore(backend, part.name, {parameters, part.rows, part.cols});
    parameters += Size{part.rows} * part.cols;
  }
}

/// Computes the interests of a saved DESMIL model.
template <Backend B>
class DesmilEncoder {
 public:
  DRREC_COLD DesmilEncoder(B& backend, const Settings& settings, const Form& form) {
    const auto options = options_of<DesmilOptions>(settings);
    options_ = extractor_options(options);
    attention_.resize(parameter_count(options_));
    restore_attention(backend, options, form, attention_.data());
  }

  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const {
    return InterestExtractor<B>(backend, options_).infer(histories, items, attention_);
  }

  /// Explanations are made on the host.
  DRREC_COLD Attention attend(B& backend, Span<const Index> history, MatrixOn<const float, B> items)
      const requires std::same_as<typename B::Space, Host> {
    const auto length = static_cast<Index>(std::min<Size>(history.size(), options_.history_length));
    const std::array<Index, 2> offsets{0, length};
    Matrix<float, B> interests(backend, options_.interests, options_.dim);
    typename InterestExtractor<B>::Context context;
    InterestExtractor<B>(backend, options_)
        .forward(context, {{offsets.data(), 2}, {history.end() - length, length}}, items, attention_,
                 interests);
    Attention pooled;
    for (Index j = 0; j < options_.interests; ++j) {
      const float* row = context.attention_.view().row(j);
      pooled.weights.insert(pooled.weights.end(), row, row + length);
      pooled.scales.push_back(options_.unit_length ? context.scales_.data()[j] : 1);
    }
    return pooled;
  }

 private:
  InterestExtractorOptions options_;
  Buffer<float, B> attention_;
};

}  // namespace drrec::detail
