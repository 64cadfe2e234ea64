#pragma once

#include <functional>
#include <memory>

#include "drrec/serve/scorer.hpp"
#include "trainer.hpp"

/// Ranking with a saved model, on a device chosen at run time.
namespace drrec::cli {

struct Server {
  std::function<Rankings(const Queries&, Index, const ItemFilter&)> recommend;
  std::function<Rankings(Span<const Index>, Index, const ItemFilter&)> similar;
};

template <Backend B>
Server serve_on(const std::shared_ptr<B>& backend, const TrainedModel& model) {
  struct Owner {
    std::shared_ptr<B> backend;  // First, so that it outlives the scorer.
    Scorer<B> scorer;
  };
  const auto owner = std::make_shared<Owner>(Owner{backend, Scorer<B>(*backend, model)});
  return {[owner](const Queries& queries, Index k, const ItemFilter& filter) {
            return owner->scorer.recommend(*owner->backend, queries, k, filter);
          },
          [owner](Span<const Index> items, Index k, const ItemFilter& filter) {
            return owner->scorer.similar(*owner->backend, items, k, filter);
          }};
}

Server serve_on_cpu(const Machine& machine, const TrainedModel& model);
Server serve_on_cuda(const Machine& machine, const TrainedModel& model);

inline Server serve(const Machine& machine, const TrainedModel& model) {
  return machine.device == "cuda" ? serve_on_cuda(machine, model) : serve_on_cpu(machine, model);
}

}  // namespace drrec::cli
