#pragma once

#include <string>

#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/models/simple/popularity.hpp"
#include "drrec/serve/freeze.hpp"
#include "support/backend.hpp"
#include "support/forms.hpp"

/// Small trained models, to save and to serve.
namespace drrec::test::served {

inline const SyntheticLog& small_log() {
  static const SyntheticLog log = synthetic_log({.users = 24, .items = 70, .events_per_user = 6});
  return log;
}

inline constexpr DrGnnOptions small_graph{
    .dim = 9, .layers = 2, .negatives = 4, .candidates = 8, .add_edges_every = 2};
inline constexpr DesmilOptions small_sequence{
    .dim = 8, .history_length = 5, .hidden = 6, .batch = 64, .negatives = 8};

template <class Model>
requires std::invocable<decltype(&Model::backend), Model&> Model& stepped(Model& model) {
  for (int step = 0; step < 3; ++step) model.step();
  return model;
}

/// "drgnn", "softmax", "desmil" or "popularity". Users and items are named by their numbers.
inline TrainedModel small_model(const std::string& name) {
  const Csr& train = small_log().train;
  const FreezeOptions with{.validation = &small_log().valid};
  if (name == "popularity") return freeze(Popularity(train), train, with);
  if (name == "desmil") {
    Desmil model(backend(), train, small_sequence);
    return freeze(stepped(model), train, with);
  }
  DrGnnOptions options = small_graph;
  if (name == "softmax") {
    options = light_gcn(options);
    options.loss = GraphLossKind::softmax;
    options.popularity_penalty = 0.25;
  }
  DrGnn model(backend(), train, options);
  return freeze(stepped(model), train, with);
}

}  // namespace drrec::test::served
