#pragma once

#include <optional>

#include "drrec/backend/cpu/options.hpp"
#include "drrec/serve/scorer.hpp"

#ifndef DRREC_COMPILED_SERVING
#include "drrec/backend/cpu/cpu.hpp"
#endif

namespace drrec::detail {

/// A `Scorer` together with its back end, which this type hides. A program can thus choose the back end at
/// run time, and one that links `drrec::serve` compiles without the kernels.
struct BoundScorer {
  virtual ~BoundScorer() = default;
  [[nodiscard]] virtual Rankings recommend(const Queries&, Index k, const ItemFilter&,
                                           std::optional<int> threads) const = 0;
  [[nodiscard]] virtual Rankings similar(Span<const Index> items, Index k, const ItemFilter&) const = 0;
  [[nodiscard]] virtual std::vector<float> score(const Queries&, const Csr& wanted,
                                                 std::optional<int> threads) const = 0;
  [[nodiscard]] virtual Candidates candidates(const Queries&) const = 0;
};

template <Backend B>
class ScorerOn final : public BoundScorer {
 public:
  /// It ranks on `lent`. If that is null, each call makes its own back end by `options`, so threads can share
  /// it.
  DRREC_COLD ScorerOn(B* lent, const CpuOptions& options, const TrainedModel& model,
                      const Encoders<B>& encoders)
      : lent_(lent), options_(options) {
    std::optional<B> own;
    scorer_.emplace(backend(own), model, encoders);
  }

  [[nodiscard]] Rankings recommend(const Queries& queries, Index k, const ItemFilter& filter,
                                   std::optional<int> threads) const override {
    std::optional<B> own;
    return scorer_->recommend(backend(own, threads), queries, k, filter);
  }

  [[nodiscard]] Rankings similar(Span<const Index> items, Index k, const ItemFilter& filter) const override {
    std::optional<B> own;
    return scorer_->similar(backend(own), items, k, filter);
  }

  [[nodiscard]] std::vector<float> score(const Queries& queries, const Csr& wanted,
                                         std::optional<int> threads) const override {
    std::optional<B> own;
    return scorer_->score(backend(own, threads), queries, wanted);
  }

  [[nodiscard]] Candidates candidates(const Queries& queries) const override {
    std::optional<B> own;
    return scorer_->candidates(backend(own), queries);
  }

 private:
  B& backend([[maybe_unused]] std::optional<B>& own, [[maybe_unused]] std::optional<int> threads = {}) const {
    if constexpr (std::same_as<typename B::Space, Host>) {
      if (lent_ == nullptr)
        return own.emplace(CpuOptions{threads.value_or(options_.threads), options_.executor});
    }
    return *lent_;
  }

  B* lent_;
  CpuOptions options_;
  std::optional<Scorer<B>> scorer_;
};

template <Backend B>
const BoundScorer* new_scorer(B* lent, const CpuOptions& options, const TrainedModel& model,
                              const Encoders<B>& encoders) {
  return new ScorerOn<B>(lent, options, model, encoders);
}

/// Defined in the library `drrec::serve`.
const BoundScorer* new_compiled_scorer(const TrainedModel& model, const CpuOptions& options);

}  // namespace drrec::detail
