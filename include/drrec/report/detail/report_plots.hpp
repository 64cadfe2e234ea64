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
    Series series = curve_of(one.name, one.history, colour++ % plot_colours, measure);
    if (!series.points.empty()) plot.series.push_back(std::move(series));
  }
  return plot;
}

/// After a search, it also has each model's best trial, since a winner may be made of several.
inline Plot learning_plot(const Findings& findings, const Descriptions& models) {
  const auto validation = [](const EpochReport& epoch) { return epoch.validation; };
  Plot plot = curves_plot(findings, metric_name(findings).insert(0, "validation "), validation);
  for (std::size_t n = 0; n < findings.finalists.size() && findings.contenders.at(0).history.empty(); ++n) {
    const Trial& trial = findings.trials.at(findings.finalists[n].trial);
    Series series =
        curve_of(models.label(trial.settings).title + " at its best", trial.history, 0, validation);
    if (!series.points.empty() && std::ranges::count(plot.series, series.points, &Series::points) == 0)
      plot.series.push_back(std::move(series));
  }
  if (!plot.series.empty()) return plot;
  return curves_plot(findings, "training loss", [](const EpochReport& epoch) { return epoch.loss; });
}

/// A bar for each contender in each group that has picks. It is empty unless there are two such groups.
inline Plot hits_plot(const Findings& findings, const std::vector<PickGroup>& groups, const char* x_label) {
  Plot plot{x_label, "% of the picks that were listed"};
  for (const Contender& one : findings.contenders)
    plot.series.push_back(
        {one.name, {}, static_cast<int>(plot.series.size() % plot_colours), Series::Style::bars});
  for (const PickGroup& group : groups) {
    if (group.picks == 0) continue;
    for (std::size_t n = 0; n < plot.series.size(); ++n)
      plot.series[n].points.emplace_back(plot.categories.size(), 100.0 * group.hits.at(n) / group.picks);
    plot.categories.push_back(
        group.name.substr(group.name.size() > 10 ? 5 : 0));  // A long time loses its year.
  }
  return plot.categories.size() > 1 ? plot : Plot();
}

/// A backtest's metric in each period that had users.
inline Plot periods_plot(const Findings& findings) {
  Plot plot{"period, the oldest first", metric_name(findings)};
  for (std::size_t n = 0; n < findings.contenders.size() && findings.periods.size() > 1; ++n) {
    plot.series.push_back({findings.contenders[n].name, {}, static_cast<int>(n % plot_colours)});
    for (std::size_t p = 0; p < findings.periods.size(); ++p) {
      if (const std::vector<Contender>& own = findings.periods[p].contenders; !own.empty())
        plot.series.back().points.emplace_back(p + 1, monitored(own.at(n).metrics, findings.watch));
    }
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
