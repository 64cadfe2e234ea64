#pragma once

#include <memory>
#include <optional>

#include "drrec/backend/cpu/options.hpp"
#include "drrec/serve/scorer.hpp"

namespace drrec::detail {

/// A scorer that makes a back end for each call, so that any number of threads can share it. Its type hides
/// the back end, which lets a program that links `drrec::serve` compile without the kernels.
struct SharedScorer {
  virtual ~SharedScorer() = default;
  [[nodiscard]] virtual Rankings recommend(const Queries&, Index k, const ItemFilter&,
                                           std::optional<int> threads) const = 0;
  [[nodiscard]] virtual Rankings similar(Span<const Index> items, Index k, const ItemFilter&) const = 0;
};

template <Backend B>
class SharedScorerOn final : public SharedScorer {
 public:
  DRREC_COLD SharedScorerOn(const TrainedModel& model, const CpuOptions& options,
                            const Encoders<B>& encoders = built_in_encoders<B>())
      : options_(options), scorer_([&] {
          B backend(options);
          return Scorer<B>(backend, model, encoders);
        }()) {}

  [[nodiscard]] Rankings recommend(const Queries& queries, Index k, const ItemFilter& filter,
                                   std::optional<int> threads) const override {
    CpuOptions options = options_;
    options.threads = threads.value_or(options.threads);
    B backend(options);
    return scorer_.recommend(backend, queries, k, filter);
  }

  [[nodiscard]] Rankings similar(Span<const Index> items, Index k, const ItemFilter& filter) const override {
    B backend(options_);
    return scorer_.similar(backend, items, k, filter);
  }

 private:
  CpuOptions options_;
  Scorer<B> scorer_;
};

/// Defined in the library `drrec::serve`.
std::unique_ptr<const SharedScorer> compiled_scorer(const TrainedModel& model, const CpuOptions& options);

}  // namespace drrec::detail
