#pragma once

#include <cstdint>
#include <optional>

#include "drrec/graph/dro_edge_weights.hpp"
#include "drrec/registry/detail/option_table.hpp"

namespace drrec {

/// The ranking loss that `DrGnn` trains with.
enum class GraphLossKind {
  bpr,     ///< One negative for each edge; served by dot product.
  softmax  ///< `negatives` for each user; served by cosine.
};

/// The options of `DrGnn`. docs/dr-gnn.md has the equations.
struct DrGnnOptions {
  Index dim = 32;    ///< The width of the users' and the items' vectors.
  Index layers = 3;  ///< The number of propagation layers. 0 is matrix factorisation.
  double lr = 0.1;   ///< Adam's learning rate. It is high because a step covers all edges.
  GraphLossKind loss = GraphLossKind::bpr;  ///< It also decides whether scores are dot products or cosines.
  /// The temperature of the loss. By default 1 for `bpr` and 0.1 for `softmax`.
  std::optional<double> tau = {};
  /// The strength of the L2 penalty. By default 1e-4 for `bpr` and 0 for `softmax`.
  std::optional<double> l2 = {};
  Index negatives = 64;  ///< The negatives for each user, with `softmax`.
  double alpha = 0.04;   ///< As in `DroOptions`. `no_dro` turns the robust weights off.
  double gamma = 0.1;    ///< The added edges' share, in [0, 1). 0 turns edge addition off.
  Normalization normalization = Normalization::per_user;  ///< `every_row` needs a `gamma` of 0.
  Index candidates = 1000;        ///< The random items from which a round of edge addition chooses.
  Index add_edges_every = 5;      ///< In steps.
  std::uint64_t seed = 1;         ///< For the initial vectors, the negatives and the candidates.
  double popularity_penalty = 0;  ///< Serving lowers a score by this times the log of the item's degree.
  Precision precision = Precision::full;  ///< Of training. The served vectors are always computed in full.
  double beta1 = 0.9;    ///< Adam's decay of the gradient's mean. Lower rates suit a training of few steps.
  double beta2 = 0.999;  ///< Adam's decay of the gradient's square.
  double lr_half_life = detail::infinity<double>;  ///< The number of steps in which `lr` falls to half.
  Index spectral_rounds = 0;                       ///< How often the random start is smoothed over the graph.
  double features =
      4;  ///< With `ItemFeatures`, the weight of an item's tokens beside its ID. 0 leaves them out.
  double id_rate = 0.1;  ///< With them, the learning rate of the items' ID rows, as a share of `lr`.
  /// The most users who share each negative, which is faster. Fewer do where a step would otherwise miss some
  /// items.
  Index shared_by = 1;
};

/// The same settings with neither robust weights nor added edges.
inline DrGnnOptions light_gcn(DrGnnOptions options = {}) {
  options.alpha = no_dro;
  options.gamma = 0;
  return options;
}

/// The same settings with no graph layers.
inline DrGnnOptions matrix_factorization(DrGnnOptions options = {}) {
  options.layers = 0;
  return light_gcn(options);
}

namespace detail {

inline Scoring scoring_of(const DrGnnOptions& options) {
  return options.loss == GraphLossKind::bpr ? Scoring::dot : Scoring::cosine;
}

/// Fills in the defaults that depend on the loss, and checks what no component does.
inline DrGnnOptions resolved(DrGnnOptions options) {
  const bool bpr = options.loss == GraphLossKind::bpr;
  options.tau = options.tau.value_or(bpr ? 1 : 0.1);
  options.l2 = options.l2.value_or(bpr ? 1e-4 : 0);
  require_between("popularity_penalty", options.popularity_penalty, -1e6, 1e6);
  require_between("features", options.features, 0, 1e3);
  require_count("dim", options.dim, 1, 1 << 16);
  require_count("negatives", options.negatives, 1, 1 << 20);
  require_count("shared_by", options.shared_by, 1, 1 << 20);
  require_count("add_edges_every", options.add_edges_every, 1);
  require_between("lr_half_life", options.lr_half_life, 1, infinity<double>);
  require_count("spectral_rounds", options.spectral_rounds, 0, 100);
  require<OptionError>(options.normalization == Normalization::per_user || options.gamma == 0,
                       "edge addition is not defined for the every-row `normalization`; set gamma to 0");
  return options;
}

inline constexpr const char* dr_gnn_name = "drgnn";

/// DR-GNN's option table. The names are part of the file format.
DRREC_COLD inline void list_options(DrGnnOptions& o, OptionTable& table) {
  const auto softmax = [](const Settings& s) { return s["loss"] == "softmax"; };
  const auto has_layers = [](const Settings& s) { return s["layers"] != 0; };
  const auto adds_edges = [](const Settings& s) { return s["layers"] != 0 && s["gamma"] != 0; };
  table.add(o.dim, dim_option());
  table.add(o.loss, {.name = "loss", .help = "The ranking loss", .choices = {"bpr", "softmax"}});
  table.add(o.negatives, {.name = "negatives",
                          .help = "The number of negatives for each user, with the softmax loss",
                          .range = {1, 1 << 20},
                          .search = {64, 256, 1024},
                          .applies = softmax});
  table.add(o.shared_by, {.name = "shared_by",
                          .help = "The most users who share each negative, which is faster",
                          .range = {1, 1 << 20}});
  const DrGnnOptions usual = resolved({.loss = o.loss});
  table.add(o.tau, usual.tau.value_or(0),
            {.name = "tau",
             .help = "The temperature of the loss",
             .range = Range::positive(),
             .search = {0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.5},
             .worth_searching = softmax});
  table.add(o.l2, usual.l2.value_or(0),
            {.name = "l2",
             .help = "The strength of the L2 penalty",
             .search = {0, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3}});
  table.add(o.id_rate, id_rate_option());
  table.add(o.features, features_option());
  table.add(o.layers, {.name = "layers",
                       .help = "The number of propagation layers",
                       .range = {0, 1000},
                       .search = {0, 1, 2, 3, 4, 6}});
  table.add(o.alpha, {.name = "alpha",
                      .help = "A smaller value moves the edge weights further from 1",
                      .range = {smallest_option, no_dro},
                      .search = {0.005, 0.01, 0.02, 0.04, 0.08, 0.2, 0.5, no_dro},
                      .applies = has_layers});
  table.add(o.gamma, {.name = "gamma",
                      .help = "The share of the added edges; 0 adds none",
                      .range = Range::fraction(),
                      .search = {0, 0.1, 0.25, 0.5},
                      .applies = has_layers});
  table.add(o.lr, {.name = "lr",
                   .help = "Adam's learning rate",
                   .range = Range::positive(),
                   .search = {0.01, 0.03, 0.1, 0.3}});
  table.add(o.normalization, {.name = "normalization",
                              .help = "Over whose edges the weights average 1; every-row needs a gamma of 0",
                              .choices = {"per_user", "every_row"},
                              .applies = [](const Settings& s) {
                                return s["layers"] != 0 && (s["alpha"] != no_dro || s["gamma"] != 0);
                              }});
  table.add(o.candidates, {.name = "candidates",
                           .help = "The number of items that added edges are chosen from",
                           .range = {1},
                           .applies = adds_edges});
  table.add(o.add_edges_every, {.name = "add_edges_every",
                                .help = "The number of epochs between rounds of edge addition",
                                .range = {1},
                                .applies = adds_edges});
  table.add(o.seed, seed_option());
  table.add(o.popularity_penalty,
            popularity_penalty_option([](const Settings& s) { return s["loss"] == "bpr" ? 0.4 : 0.02; }));
  table.add(o.precision, {.name = "precision",
                          .help = "mixed trains faster, from 16-bit copies, on the CPU",
                          .choices = {"full", "mixed"}});
  table.add(o.beta1,
            {.name = "beta1", .help = "Adam's decay of the gradient's mean", .range = Range::fraction()});
  table.add(o.beta2,
            {.name = "beta2", .help = "Adam's decay of the gradient's square", .range = Range::fraction()});
  table.add(o.lr_half_life, {.name = "lr_half_life",
                             .help = "The number of epochs in which the learning rate falls to half",
                             .range = {1, infinity<double>}});
  table.add(o.spectral_rounds, {.name = "spectral_rounds",
                                .help = "How often the random start is smoothed over the graph",
                                .range = {0, 100}});
}

inline Settings settings_of(const DrGnnOptions& options) {
  return table_of(options).settings(dr_gnn_name);
}

}  // namespace detail
}  // namespace drrec
