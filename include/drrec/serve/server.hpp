#pragma once

#include <memory>
#include <utility>

#include "drrec/serve/scorer.hpp"

namespace drrec {

/// A `Scorer` together with its back end, for code that chooses the back end at run time. Like the back end,
/// it serves one calling thread at a time.
class Server {
 public:
  /// `backend` must outlive it.
  template <Backend B>
  Server(B& backend, Scorer<B> scorer) : bound_(std::make_shared<BoundTo<B>>(backend, std::move(scorer))) {}

  [[nodiscard]] Rankings recommend(const Queries& queries, Index k, const ItemFilter& filter = {}) const {
    return bound_->recommend(queries, k, filter);
  }

  [[nodiscard]] Rankings similar(Span<const Index> items, Index k, const ItemFilter& filter = {}) const {
    return bound_->similar(items, k, filter);
  }

 private:
  struct Bound {
    virtual ~Bound() = default;
    [[nodiscard]] virtual Rankings recommend(const Queries&, Index, const ItemFilter&) const = 0;
    [[nodiscard]] virtual Rankings similar(Span<const Index>, Index, const ItemFilter&) const = 0;
  };

  template <Backend B>
  struct BoundTo final : Bound {
    BoundTo(B& own_backend, Scorer<B> own_scorer) : backend(own_backend), scorer(std::move(own_scorer)) {}

    [[nodiscard]] Rankings recommend(const Queries& queries, Index k,
                                     const ItemFilter& filter) const override {
      return scorer.recommend(backend, queries, k, filter);
    }
    [[nodiscard]] Rankings similar(Span<const Index> items, Index k,
                                   const ItemFilter& filter) const override {
      return scorer.similar(backend, items, k, filter);
    }

    B& backend;
    Scorer<B> scorer;
  };

  std::shared_ptr<const Bound> bound_;
};

}  // namespace drrec
