#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drrec/core/named_values.hpp"
#include "drrec/models/form.hpp"

namespace drrec {

/// Turns histories into query vectors, for a model whose form is an encoder. It is made from the saved model.
/// `encode` gives `vectors_per_query` adjacent rows for each history. Many threads may call it at once, each
/// with a back end of its own.
template <class E, class B>
concept Encoder = std::constructible_from<E, B&, const Settings&, const Form&> &&
    requires(const E& encoder, B& backend, const Csr& histories, MatrixOn<const float, B> items) {
  { encoder.encode(backend, histories, items) } -> std::same_as<Matrix<float, B>>;
};

namespace detail {

/// How a history's query vectors were pooled from the vectors of its last items. Query vector j is
/// `scales[j]` times the sum of those, weighted by row j of `weights`, plus anything that is not from the
/// items.
struct Attention {
  std::vector<float> weights, scales;
};

template <Backend B>
struct AnyEncoder {
  virtual ~AnyEncoder() = default;
  virtual Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const = 0;

  /// Nothing if the encoder has no attention to tell.
  virtual std::optional<Attention> attend(B& backend, Span<const Index> history,
                                          MatrixOn<const float, B> items) const = 0;
};

template <Backend B, Encoder<B> E>
struct EncoderOf final : AnyEncoder<B> {
  EncoderOf(B& backend, const Settings& settings, const Form& form) : encoder(backend, settings, form) {}

  Matrix<float, B> encode(B& backend, const Csr& histories, MatrixOn<const float, B> items) const override {
    return encoder.encode(backend, histories, items);
  }

  std::optional<Attention> attend([[maybe_unused]] B& backend, [[maybe_unused]] Span<const Index> history,
                                  [[maybe_unused]] MatrixOn<const float, B> items) const override {
    if constexpr (requires {
                    { encoder.attend(backend, history, items) } -> std::same_as<Attention>;
                  })
      return encoder.attend(backend, history, items);
    return std::nullopt;
  }

  E encoder;
};

}  // namespace detail

/// The encoders that serving can load, by the names of their models. A `Registry` has one of these.
template <Backend B>
class Encoders {
 public:
  template <Encoder<B> E>
  DRREC_COLD void add(const std::string& model) {
    makers_.push_back({model, [](B& backend, const Settings& settings, const Form& form) {
                         return Owner(new detail::EncoderOf<B, E>(backend, settings, form));
                       }});
  }

  /// For serving, and not public API.
  [[nodiscard]] DRREC_COLD auto load(B& backend, const Settings& settings, const Form& form) const {
    const std::string model = settings["model"].text();
    for (const Maker& maker : makers_) {
      if (maker.model == model) return maker.make(backend, settings, form);
    }
    detail::fail("the model ", strings::shown(model),
                 " needs an encoder that is not registered; serve it with a registry that has this model");
  }

 private:
  using Owner = std::unique_ptr<const detail::AnyEncoder<B>>;

  struct Maker {
    std::string model;
    Owner (*make)(B&, const Settings&, const Form&);
  };

  std::vector<Maker> makers_;
};

}  // namespace drrec
