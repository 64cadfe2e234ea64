#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "commands.hpp"
#include "drrec/core/strings.hpp"
#include "drrec/train/detail/step_timer.hpp"

namespace drrec::cli {
namespace {

Json or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

std::string fixed(const std::optional<double>& value, int digits) {
  if (!value) return "-";
  std::ostringstream text;
  text << std::fixed << std::setprecision(digits) << *value;
  return text.str();
}

const char* name_of(StopReason reason) {
  switch (reason) {
    case StopReason::patience:
      return "patience";
    case StopReason::callback:
      return "callback";
    case StopReason::diverged:
      return "diverged";
    default:
      return "epochs";
  }
}

}  // namespace

Scores score(const Recommend& recommend, const Holdout& holdout, const std::vector<Index>& ks) {
  const detail::Stopwatch watch;
  const Rankings lists = recommend(holdout.queries(), std::ranges::max(ks));
  Scores scores;
  for (const Index k : ks) {
    scores.at_each_k.push_back(score_lists(lists.items, holdout, k, &scores.each_user.emplace_back()));
    if (scores.seconds == 0) scores.seconds = watch.seconds();
  }
  return scores;
}

void describe(const CommonArguments& common, const std::string& path, const Holdout& holdout) {
  note(common, detail::printable(path), ": ", holdout.queries().size(), " users to rank, ",
       holdout.new_users(), " of them not in training; ", holdout.unknown_items(),
       " pairs with an unknown item, ", holdout.seen_items(), " pairs seen before");
  if (holdout.truth().entries() == 0)
    warn(detail::printable(path),
         ": none of its items is in training, so every figure is 0; check its columns");
  if (holdout.repeats_validation())
    warn(detail::printable(path),
         ": these are the validation events, so the figures are no independent test");
}

Json to_json(const Scores& scores, const Holdout& holdout) {
  Json figures;
  for (const Metrics& metrics : scores.at_each_k) {
    const std::string at = "@" + std::to_string(metrics.k);
    figures["ndcg" + at] = metrics.ndcg;
    figures["recall" + at] = metrics.recall;
    figures["precision" + at] = metrics.precision;
    figures["hit" + at] = metrics.hit;
    figures["coverage" + at] = metrics.coverage;
    figures["head_recall" + at] = or_null(metrics.head_recall);
    figures["middle_recall" + at] = or_null(metrics.middle_recall);
    figures["tail_recall" + at] = or_null(metrics.tail_recall);
  }
  figures["users"] = holdout.queries().size();
  figures["new_users"] = holdout.new_users();
  figures["unknown_item_pairs"] = holdout.unknown_items();
  figures["seen_pairs"] = holdout.seen_items();
  return figures;
}

void add_fit(Json& report, const Trained& model) {
  const FitResult fit = model.fit.value_or(FitResult{});
  report["epochs"] = fit.epochs();
  report["best_epoch"] = fit.best_epoch;
  report["stopped_by"] = name_of(fit.stop);
  report["step_seconds"] = fit.step_seconds.value_or(0);
  report["hsic_seconds"] = or_null(fit.hsic_seconds);
  report["edge_addition_seconds"] = or_null(fit.edge_addition_seconds);
  Json& history = report["history"] = Json::array();
  for (const EpochReport& epoch : fit.history) {
    Json& entry = history.emplace_back(Json{{"epoch", epoch.epoch}, {"loss", epoch.loss}});
    if (epoch.hsic) entry["hsic"] = *epoch.hsic;
    if (epoch.validation) entry["valid"] = *epoch.validation;
  }
  if (!model.weight_histogram.empty()) report["weight_histogram"] = model.weight_histogram;
}

void print_table(std::ostream& out, const Json& rows) {
  const auto print_row = [&](const std::string& name, const std::string& k,
                             const std::vector<std::string>& cells) {
    out << std::left << std::setw(11) << name << std::right << std::setw(4) << k;
    for (const std::string& cell : cells) out << std::setw(10) << cell;
    out << '\n';
  };
  if (!rows.empty()) print_row("", "k", {"ndcg", "recall", "precision", "hit", "coverage", "tail rec."});
  for (const auto& row : rows.items()) {
    for (const auto& first : row.value().items()) {
      if (!first.key().starts_with("ndcg@")) continue;
      const std::string k = first.key().substr(5);
      std::vector<std::string> cells;
      for (const char* name : {"ndcg@", "recall@", "precision@", "hit@", "coverage@", "tail_recall@"}) {
        const Json& figure = row.value().at(name + k);
        cells.push_back(figure.is_null() ? "-" : fixed(figure.get<double>(), 4));
      }
      print_row(row.key(), k, cells);
    }
  }
}

void print_valid_and_test(std::ostream& out, const Json& report) {
  Json rows;
  for (const char* name : {"valid", "test"}) {
    if (report.contains(name)) rows[name] = report[name];
  }
  print_table(out, rows);
}

void print_sample_weights(std::ostream& out, const Trained& model) {
  if (!model.fit || model.fit->history.empty() || !model.fit->history.front().hsic) return;
  const auto& history = model.fit->history;
  out << "HSIC between interests: " << fixed(history.front().hsic, 6) << " in epoch 1, "
      << fixed(history.back().hsic, 6) << " in epoch " << history.size()
      << "\nsample weights, % in each tenth from 0 to 1:";
  const double total = std::accumulate(model.weight_histogram.begin(), model.weight_histogram.end(), 0.0);
  for (const Index count : model.weight_histogram) out << ' ' << fixed(100.0 * count / total, 0);
  out << '\n';
}

}  // namespace drrec::cli
