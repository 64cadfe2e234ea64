#pragma once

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

/// Computes the interests of a saved DESMIL model.
template <Backend B>
class DesmilEncoder {
 public:
  DRREC_COLD DesmilEncoder(B& backend, const Settings& settings, const Form& form) {
    const auto options = options_of<DesmilOptions>(settings);
    options_ = extractor_options(options);
    attention_.resize(parameter_count(options_));
    float* next = attention_.data();
    for (const AttentionPart& part : attention_parts(options)) {
      const Size count = Size{part.rows} * part.cols;
      backend.copy(next, form.tensors.matrix(part.name, part.rows, part.cols).data(), count * sizeof(float));
      next += count;
    }
    backend.synchronize();
  }

  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const {
    return InterestExtractor<B>(backend, options_).infer(histories, items, attention_);
  }

 private:
  InterestExtractorOptions options_;
  Buffer<float, B> attention_;
};

}  // namespace drrec::detail
