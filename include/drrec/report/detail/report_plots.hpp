#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "drrec/report/verdict.hpp"

/// The report's plots. One with nothing to show has no series.
namespace drrec::detail {

inline double total_of(Span<const Index> counts) {
  return std::max(1.0, std::accumulate(counts.begin(), counts.end(), 0.0));
}

inline Plot popularity_plot(const Findings& findings) {
  Plot plot{"% of items, the most popular in training first", "% of events"};
  if (findings.held_out == nullptr) return plot;
  const std::vector<Index> order = by_popularity(findings.held_out->item_counts());
  const auto add = [&](const std::string& name, Span<const Index> counts, int colour) {
    Series series{name, {{0, 0}}, colour};
    const double total = total_of(counts);
    double sum = 0;
    for (std::size_t n = 0; n < order.size(); ++n) {
      sum += counts[order[n]];
      const double x = 100.0 * static_cast<double>(n + 1) / static_cast<double>(order.size());
      if (x - series.points.back().first >= 0.4 || n + 1 == order.size())
        series.points.emplace_back(x, 100 * sum / total);
    }
    plot.series.push_back(std::move(series));
  };
  add("training", findings.held_out->item_counts(), 1);
  add(findings.held_out_name, findings.held_out->truth_counts(), 0);
  return plot;
}

/// At most a few hundred of the epochs that have the metric.
template <std::invocable<const EpochReport&> Measure>
Series curve_of(const std::string& name, const std::vector<EpochReport>& history, int colour,
                const Measure& measure) {
  Series all{name, {}, colour}, some = all;
  for (const EpochReport& epoch : history) {
    if (const std::optional<double> value = measure(epoch)) all.points.emplace_back(epoch.epoch, *value);
  }
  for (std::size_t n = 0; n < all.points.size(); n += 1 + all.points.size() / 400)
    some.points.push_back(all.points[n]);
  return some;
}

template <std::invocable<const EpochReport&> Measure>
Plot curves_plot(const Findings& findings, const std::string& label, const Measure& measure) {
  Plot plot{"epoch", label};
  int colour = 0;
  for (const Contender& one : findings.contenders) {
    Series series = curve_of(one.name, one.history, colour++ % 4, measure);
    if (!series.points.empty()) plot.series.push_back(std::move(series));
  }
  return plot;
}

inline Plot learning_plot(const Findings& findings) {
  Plot plot = curves_plot(findings, metric_name(findings).insert(0, "validation "),
                          [](const EpochReport& epoch) { return epoch.validation; });
  if (!plot.series.empty()) return plot;
  return curves_plot(findings, "training loss", [](const EpochReport& epoch) { return epoch.loss; });
}

inline Plot recall_plot(const Findings& findings) {
  Plot plot{"items, by thirds of the training events", "Recall@", {}, {"head", "middle", "tail"}};
  plot.y_label += std::to_string(findings.contenders.at(0).metrics.k);
  for (const Contender& one : findings.contenders) {
    if (one.each_user.empty()) continue;
    const Metrics& m = one.metrics;
    plot.series.push_back(
        {one.name,
         {{0, m.head_recall.value_or(0)}, {1, m.middle_recall.value_or(0)}, {2, m.tail_recall.value_or(0)}},
         static_cast<int>(plot.series.size() % 4),
         Series::Style::bars});
  }
  return plot;
}

inline Plot trials_plot(const Findings& findings) {
  Plot plot{"trial", metric_name(findings).insert(0, "validation ")};
  if (findings.trials.empty()) return plot;
  Series full{"finished", {}, 0, Series::Style::dots}, cut{"stopped early", {}, 2, Series::Style::dots};
  Series best{"best so far", {}, 1};
  double top = 0;
  for (const Trial& trial : findings.trials) {
    const auto number = static_cast<double>(&trial - findings.trials.data());
    if (!trial.figure) continue;
    (trial.end == TrialEnd::finished ? full : cut).points.emplace_back(number, *trial.figure);
    best.points.emplace_back(number, top = std::max(top, *trial.figure));
  }
  plot.series = {full, cut, best};
  return plot;
}

inline Series shares_of(Span<const Index> counts) {
  Series series{"", {}, 0, Series::Style::bars};
  for (Size n = 0; n < counts.size(); ++n)
    series.points.emplace_back(n, 100.0 * counts[n] / total_of(counts));
  return series;
}

inline Plot histogram_plot(const Histogram& histogram) {
  return {histogram.x_label, histogram.y_label, {shares_of(histogram.counts)}, histogram.bins};
}

inline Plot sample_weights_plot(const Findings& findings) {
  Plot plot{"weight, up to", "% of samples"};
  const std::size_t bins = findings.sample_weights.size();
  for (std::size_t bin = 1; bin <= bins; ++bin) {
    plot.categories.push_back((plain_stream() << static_cast<double>(bin) / static_cast<double>(bins)).str());
  }
  if (bins > 0) plot.series = {shares_of(findings.sample_weights)};
  return plot;
}

/// HSIC's values are small, so they are shown in thousandths.
inline Plot hsic_plot(const Findings& findings) {
  return curves_plot(findings, "HSIC x 1000", [](const EpochReport& epoch) {
    return epoch.hsic ? std::optional(1000 * *epoch.hsic) : std::nullopt;
  });
}

/// The curves of another metric that the steps reported.
inline Plot step_metric_plot(const Findings& findings, const std::string& name) {
  return curves_plot(findings, name, [&](const EpochReport& epoch) {
    return epoch.metrics.contains(name) ? std::optional(epoch.metrics[name].as<double>()) : std::nullopt;
  });
}

}  // namespace drrec::detail
