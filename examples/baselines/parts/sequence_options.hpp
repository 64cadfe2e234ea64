#pragma once

#include <vector>

#include "options.hpp"

namespace drrec::baselines {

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
  model.memory = [](const Settings& settings, const Csr& events) {
    return 4.0 * sizeof(float) * events.cols() * settings["dim"].as<double>();
  };
  return model;
}

inline Option interests_option(Index usual) {
  return {.name = "interests",
          .value = usual,
          .help = "The number of vectors for each user",
          .range = {1, 16},
          .search = {1, 2, 4, 8}};
}

/// The row that gives a network with several interests DESMIL's sample weights.
inline Option lambda_option() {
  return {.name = "lambda",
          .value = 0.0,
          .help = "The step size of the sample weights",
          .search = {0, 1, 10},
          .applies = [](const Settings& s) {
            return s["interests"].as<double>() * s.number_or("levels", 1) > 1;
          }};
}

}  // namespace drrec::baselines
