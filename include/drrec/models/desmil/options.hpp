#pragma once

#include <cstdint>

#include "drrec/loss/sampled_softmax.hpp"
#include "drrec/models/desmil/encoder.hpp"
#include "drrec/registry/detail/option_table.hpp"
#include "drrec/sequence/history_batch.hpp"
#include "drrec/sequence/interest_extractor.hpp"

namespace drrec {

/// How `Desmil` trains the items' vectors.
enum class ItemOptimizer {
  adam,     ///< `Adam`, whose step passes over all items.
  rms_prop  ///< `RmsProp`, whose step reaches only those of the batch.
};

/// The options of `Desmil`. The defaults are the `tuned` recipe. docs/desmil.md has the equations.
struct DesmilOptions {
  Index dim = 64;             ///< The width of the items' vectors and of the interests.
  Index interests = 2;        ///< The number of vectors for each user.
  Index history_length = 20;  ///< The model reads only this many of the latest items.
  double lambda = 1;          ///< The sample weights' step size. 0 is ComiRec-SA.
  double sigma = 1;           ///< HSIC's bandwidth.
  Index hidden = 64;          ///< The width of the attention's hidden layer.
  Index batch = 256;          ///< The samples in a step. Each is a history and the item that followed it.
  double lr = 5e-3;           ///< Adam's learning rate.
  Index negatives = 512;      ///< Shared by a batch.
  SampleOrder order = SampleOrder::shuffled;  ///< How the samples of a batch are drawn.
  Index min_history = 1;                      ///< A sample has at least this many items before its target.
  Positions positions = Positions::newest_in_attention;  ///< How the position embeddings are used.
  /// With the cosine, interests have unit length for selection and HSIC too.
  Scoring scoring = Scoring::cosine;
  double tau = 0.1;        ///< The temperature of the loss. Raise it to about 1 for the dot product.
  double dropout = 0.3;    ///< The dropout rate on the history's vectors, in training.
  std::uint64_t seed = 1;  ///< For the initial parameters, the batches, the negatives and dropout.
  /// Update only the batch's items, which is far faster on a large catalogue. Features imply it.
  bool lazy_adam = false;
  double variance_penalty = 0;      ///< REMI's penalty on the variance of the attention.
  double hard_negatives = 0;        ///< REMI's beta: how much more a negative with a high score counts.
  bool max_over_interests = false;  ///< In training too, each item is scored by its own best interest.
  bool mean_one = false;            ///< The sample weights keep a mean of 1.
  double group_dro = 0;  ///< How much more a cluster of users with a high loss counts. See `GroupWeights`.
  double features =
      1;  ///< With `ItemFeatures`, the weight of an item's tokens beside its ID. 0 leaves them out.
  double id_rate = 0.1;  ///< With them, the learning rate of the items' ID rows, as a share of `lr`.
  ItemOptimizer item_optimizer = ItemOptimizer::adam;  ///< `lazy_adam` and features overrule it.
};

/// The same model, trained as in the paper. The paper's metrics keep seen items in the lists.
inline DesmilOptions paper_recipe(DesmilOptions options = {}) {
  options.hidden = 256;
  options.batch = 128;
  options.lr = 1e-3;
  options.negatives = 1280;
  options.order = SampleOrder::by_user;
  options.min_history = 4;
  options.positions = Positions::oldest_in_values;
  options.scoring = Scoring::dot;
  options.tau = 1;
  options.dropout = 0;
  return options;
}

/// The same settings with no sample weights.
inline DesmilOptions comirec(DesmilOptions options = {}) {
  options.lambda = options.group_dro = 0;
  return options;
}

namespace detail {

inline InterestExtractorOptions extractor_options(const DesmilOptions& o) {
  return {o.dim,
          o.hidden,
          o.interests,
          o.history_length,
          o.positions,
          o.dropout,
          o.scoring == Scoring::cosine,
          o.seed,
          o.variance_penalty};
}

inline bool uses_rms_prop(const DesmilOptions& o) {
  return o.item_optimizer == ItemOptimizer::rms_prop && !o.lazy_adam;
}

inline SampledSoftmaxOptions loss_options(const DesmilOptions& o) {
  return {o.scoring, o.tau, o.hard_negatives, o.max_over_interests ? o.interests : 1};
}

/// Throws unless several ranks can train with these options.
inline void require_divisible(const DesmilOptions& o) {
  require<OptionError>(o.group_dro == 0,
                       "`group_dro` clusters the users of the whole log; leave it out, or use one rank");
}

/// DESMIL's option table. The names are part of the file format.
DRREC_COLD inline void list_options(DesmilOptions& o, OptionTable& table) {
  table.add(o.dim, dim_option());
  table.add(o.id_rate, id_rate_option());
  table.add(o.features, features_option());
  table.add(o.interests, {.name = "interests",
                          .help = "The number of vectors for each user",
                          .range = {1, most_interests},
                          .search = {1, 2, 4, 8}});
  table.add(o.dropout, {.name = "dropout",
                        .help = "The dropout rate on the history's vectors",
                        .range = Range::fraction(),
                        .search = {0, 0.1, 0.3, 0.5, 0.7}});
  table.add(o.tau, {.name = "tau",
                    .help = "The temperature of the loss",
                    .range = Range::positive(),
                    .search = {0.05, 0.07, 0.1, 0.14, 0.2},
                    .worth_searching = [](const Settings& s) { return s["scoring"] == "cosine"; }});
  table.add(o.lambda, {.name = "lambda",
                       .help = "The step size of the sample weights",
                       .search = {0, 0.1, 1, 10},
                       .applies = [](const Settings& s) { return s["interests"] != 1; }});
  table.add(o.lr, {.name = "lr",
                   .help = "Adam's learning rate",
                   .range = Range::positive(),
                   .search = {5e-4, 1e-3, 2e-3, 5e-3, 1e-2}});
  table.add(o.max_over_interests, {.name = "max_over_interests",
                                   .help = "In training too, score each item by its own best interest",
                                   .search = {0, 1},
                                   .applies = [](const Settings& s) { return s["interests"] != 1; }});
  table.add(o.variance_penalty, {.name = "variance_penalty",
                                 .help = "The strength of a penalty on uneven attention",
                                 .search = {0, 1, 10, 100}});
  table.add(o.hard_negatives, {.name = "hard_negatives",
                               .help = "How much more a negative with a high score counts",
                               .range = {0, 1e3},
                               .search = {0, 0.1, 0.3, 1}});
  table.add(o.mean_one,
            {.name = "mean_one",
             .help = "Keep the sample weights at a mean of 1",
             .applies = [](const Settings& s) { return s["interests"] != 1 && s["lambda"] != 0; }});
  table.add(o.group_dro,
            {"group_dro", {}, "How much more a cluster of users with a high loss counts", {0, 1e3}});
  table.add(o.history_length,
            {"history_length", {}, "The number of recent items that the model reads", {1, 1 << 16}});
  table.add(o.batch, {"batch", {}, "The number of samples in a step", {1}});
  table.add(o.negatives, {"negatives", {}, "The number of negatives that a batch shares", {1, 1 << 20}});
  table.add(o.lazy_adam, {.name = "lazy_adam",
                          .help = "Update only a batch's items, which is far faster on a large catalogue",
                          .search = {0, 1},
                          .needs = Option::Needs::no_items});
  table.add(
      o.item_optimizer,
      {.name = "item_optimizer",
       .help = "How the items' vectors learn; rmsprop is as fast on a large catalogue as on a small one",
       .choices = {"adam", "rmsprop"},
       .applies = [](const Settings& s) { return s["lazy_adam"] == false; }});
  table.add(o.hidden, {"hidden", {}, "The width of the attention's hidden layer", {1, 1 << 16}});
  table.add(o.sigma, {.name = "sigma",
                      .help = "The bandwidth of HSIC",
                      .range = {1e-15, 1e15},
                      .applies = [](const Settings& s) { return s["interests"] != 1 && s["lambda"] != 0; }});
  table.add(o.order, {.name = "order",
                      .help = "Whether an epoch takes every sample, or random users",
                      .choices = {"shuffled", "by_user"}});
  table.add(o.min_history, {"min_history", {}, "The fewest items before a sample's target", {1}});
  table.add(o.positions, {.name = "positions",
                          .help = "From where positions count, and where they are added",
                          .choices = {"newest_in_attention", "oldest_in_values"}});
  table.add(
      o.scoring,
      {.name = "scoring", .help = "How an interest and an item make a score", .choices = {"dot", "cosine"}});
  table.add(o.seed, seed_option());
}

inline Settings settings_of(const DesmilOptions& options) {
  return table_of(options).settings(desmil_name);
}

}  // namespace detail
}  // namespace drrec
