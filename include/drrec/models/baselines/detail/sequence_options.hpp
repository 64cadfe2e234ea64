#pragma once

#include <algorithm>
#include <vector>

#include "drrec/models/baselines/detail/options.hpp"

namespace drrec::baselines {

/// Counts the large arrays of a batch of typical histories. It errs low.
template <bool Causal>
double sequence_memory(const Settings& s, const Csr& events) {
  const double samples = events.entries(), dim = s["dim"].as<double>();
  const double length = std::min(s["history_length"].as<double>(), samples / std::max(events.rows(), 1)) / 2;
  const double tokens = std::min(s["batch"].as<double>(), Causal ? events.rows() : samples) * length;
  const double queries = Causal ? tokens : std::min(s["batch"].as<double>(), samples);
  const double attention = s.number_or("blocks", 0) * 5 * s.number_or("heads", 0) * length;
  return sizeof(float) * (4 * dim * events.cols() + tokens * (6 * dim + attention) +
                          s["negatives"].as<double>() * (queries + 2 * dim));
}

/// A sequence baseline's description: the shared options, with any other `defaults`, and then its `own`.
inline Description describe_sequence_model(const char* name, const char* title, const char* help,
                                           const std::vector<Option>& own, const Settings& defaults = {}) {
  Description model{name, title, help, Family::sequence};
  model.options = {dim_option(64),
                   half_life_option(),
                   {.name = "dropout",
                    .value = 0.3,
                    .help = "The dropout rate on the history's vectors",
                    .range = Range::fraction(),
                    .search = {0, 0.1, 0.3, 0.5, 0.7}},
                   {.name = "tau",
                    .value = 0.1,
                    .help = "The temperature of the loss",
                    .range = Range::positive(),
                    .search = {0.05, 0.07, 0.1, 0.14, 0.2},
                    .worth_searching = [](const Settings& s) { return s["scoring"] == "cosine"; }},
                   {.name = "lr",
                    .value = 5e-3,
                    .help = "Adam's learning rate",
                    .range = Range::positive(),
                    .search = {5e-4, 1e-3, 2e-3, 5e-3, 1e-2}},
                   {"history_length", 20, "The number of recent items that the model reads", {1, 1 << 10}},
                   {"batch", 256, "The number of histories in a step", {1, 1 << 16}},
                   {"negatives",
                    512,
                    "The number of negatives that a batch shares, or 0 for the softmax over all items",
                    {0, 1 << 20}},
                   {.name = "scoring",
                    .value = "cosine",
                    .help = "How an interest and an item make a score",
                    .choices = {"dot", "cosine"}},
                   seed_option()};
  specialize(model, own, defaults);
  model.implications = {{"scoring", "dot", {{"tau", 1.0}}}};
  model.memory = sequence_memory<false>;
  return model;
}

/// The same for a model in which each item of a window predicts the next.
inline Description describe_causal_model(const char* name, const char* title, const char* help,
                                         const std::vector<Option>& own, Settings defaults = {}) {
  defaults.set("batch", 64);
  Description model = describe_sequence_model(name, title, help, own, defaults);
  model.memory = sequence_memory<true>;
  return model;
}

inline Option interests_option(Index usual) {
  return {.name = "interests",
          .value = usual,
          .help = "The number of vectors for each user",
          .range = {1, 16},
          .search = {1, 2, 4, 8}};
}

inline bool has_several_vectors(const Settings& s) {
  return s["interests"].as<double>() * s.number_or("levels", 1) > 1;
}

/// The row that gives a network with several interests DESMIL's sample weights.
inline Option lambda_option() {
  return {.name = "lambda",
          .value = 0.0,
          .help = "The step size of the sample weights",
          .search = {0, 1, 10},
          .applies = has_several_vectors};
}

}  // namespace drrec::baselines
