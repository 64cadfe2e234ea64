#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/dr_gnn/options.hpp"
#include "drrec/registry/description.hpp"

namespace drrec::detail {

/// Counts the large arrays. It errs low, so that no job that would fit is refused.
inline double dr_gnn_memory(const Settings& settings, const Csr& events) {
  const auto options = options_of<DrGnnOptions>(settings);
  const double users = events.rows(), nodes = users + events.cols();
  const bool softmax = options.loss == GraphLossKind::softmax;
  const double tables = softmax ? 8 : 7;  // Two are the copies that `fit` falls back on.
  return sizeof(float) * (tables * nodes * options.dim + 12.0 * events.entries() +
                          (softmax && options.shared_by == 1 ? 2 * users * options.negatives : 0));
}

/// The weights that the final table gives the training edges, in bins of half an octave.
template <Backend B>
std::vector<Histogram> dr_gnn_histograms(const Settings& settings, const Form& form, const Csr& events) {
  const auto options = options_of<DrGnnOptions>(settings);
  if (options.alpha == no_dro || options.layers == 0) return {};
  B cpu({.threads = 1});
  const NormalizedAdjacency graph(cpu, events);
  std::vector<float> weights(graph.edges());
  DroEdgeWeights(cpu, {.alpha = options.alpha})
      .forward(graph, {form.tensors.matrix("user_layer0"), form.tensors.matrix("item_layer0")}, weights);
  Histogram chart{"Edge weights",
                  "In the plain model, every weight is 1.",
                  "weight",
                  "% of edges",
                  {"≤1/8", "", "1/4", "", "1/2", "", "1", "", "2", "", "4", "", "≥8"},
                  std::vector<Index>(13)};
  for (const float weight : weights) {
    ++chart.counts[weight > 0 ? std::lround(std::clamp(2 * std::log2(weight) + 6, 0.0F, 12.0F)) : 0];
  }
  return {chart};
}

DRREC_COLD inline std::vector<Settings> dr_gnn_starting_points() {
  const Settings softmax{{"loss", "softmax"}, {"negatives", 256}, {"tau", 0.07},
                         {"beta1", 0.7},      {"beta2", 0.8},     {"spectral_rounds", 4}};
  Settings recent = softmax;
  recent.set("half_life", 120.0);
  return {
      {{"loss", "softmax"}, {"id_rate", 0.1}},  // Features learn quickly, and do best with the usual Adam.
      softmax,
      recent,
      {},
      {{"l2", 1e-3}, {"alpha", 0.08}, {"gamma", 0.25}},
      {{"l2", 1e-2}, {"alpha", 0.5}, {"lr_half_life", 40.0}}};
}

/// Each has the options with which it needs few epochs.
DRREC_COLD inline std::vector<Alternative> dr_gnn_alternatives() {
  return {{.changes = {{"loss", "softmax"}, {"beta1", 0.7}, {"beta2", 0.8}, {"spectral_rounds", 4}}},
          {.changes = {{"loss", "bpr"}, {"l2", 1e-2}, {"lr", 0.3}, {"lr_half_life", 30.0}}},
          {.changes = {{"loss", "bpr"}}, .is_reserve = true}};
}

/// It is a template so that only a program that registers the model compiles it.
template <std::same_as<Cpu> Host = Cpu>
DRREC_COLD Description describe_dr_gnn() {
  const DrGnnOptions softmax = resolved({.loss = GraphLossKind::softmax});
  std::vector<Option> options = table_of(DrGnnOptions{}).rows();
  options.insert(options.begin() + 1, {half_life_option(), repeats_option()});
  options.push_back(trend_option([](const Settings& s) { return s["loss"] == "bpr" ? 0.8 : 0.1; }));
  options.push_back(storage_option());
  return {.name = dr_gnn_name,
          .title = "DR-GNN",
          .help = "LightGCN, trained under worst-case edge weights on a graph with added edges",
          .options = std::move(options),
          .shortcuts = {{"no_dro", false, "Leave out the robust edge weights"}},
          .implications = {{"loss", "softmax", {{"tau", *softmax.tau}, {"l2", *softmax.l2}}},
                           {.option = "no_dro", .value = true, .fixed = {{"alpha", no_dro}}}},
          .presets = {{"lightgcn", "LightGCN", "Neither robust weights nor added edges",
                       changes(DrGnnOptions{}, light_gcn())},
                      {"mf", "Matrix factorisation", "No graph layers",
                       changes(DrGnnOptions{}, matrix_factorization())}},
          .starting_points = dr_gnn_starting_points(),
          .for_speed = {{"precision", "mixed"}, {"shared_by", 256}},
          .check = [](const Settings& settings) { resolved(options_of<DrGnnOptions>(settings)); },
          .memory = dr_gnn_memory,
          .histograms = dr_gnn_histograms<Host>,
          .robust_parts = "DRO weights and added edges",
          .alternatives = dr_gnn_alternatives()};
}

}  // namespace drrec::detail
