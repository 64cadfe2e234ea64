#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/report/detail/overview.hpp"
#include "drrec/serve/model_facts.hpp"

namespace drrec {
namespace detail {

class ReportWriter : Overview {
 public:
  ReportWriter(const Findings& own, const Descriptions& models) : Overview(own, models), models_(models) {}

  std::string html() {
    write_overview();
    chapter("The details", "Intervals are from a paired bootstrap over users, for one training seed.");
    if (can_be_judged(findings.contenders[0])) out() << "<p>" << html_text(verdict.reasons) << "</p>\n";
    for (const std::string* line : {&verdict.features, &verdict.robustness}) {
      if (!line->empty()) out() << "<p>" << html_text(*line) << "</p>\n";
    }
    contenders();
    plots();
    popular_items();
    finalists();
    choices();
    reliance();
    about();
    trials();
    return end();
  }

 private:
  void about() {
    out() << "<h3>Settings</h3><p class=\"note\">Trained on " << html_text(findings.data);
    if (const TrainedModel* model = findings.model) {
      out() << ": " << std::max<Size>(findings.users, model->users()) << " users, " << model->items()
            << " items, " << std::accumulate(model->item_counts.begin(), model->item_counts.end(), Size{0})
            << " events";
      const std::string settings = models_.label(model->settings()).text();
      if (!settings.empty()) out() << ". " << html_text(settings);
    }
    out() << ".</p>\n";
  }

  void plots() {
    out() << "<div class=\"plots\">\n";
    section("The shift", "The gap between the curves is the shift in popularity.", popularity_plot(findings));
    section("Learning", "Each model, as it trained.", learning_plot(findings, models_));
    section("The search", "Each dot is one setting.", trials_plot(findings));
    for (const Histogram& own : histograms()) section(own.title, own.note, histogram_plot(own));
    section("Sample weights", "Each starts at 1, and falls if its interests are alike.",
            sample_weights_plot(findings));
    section("Dependence between interests", "The sample weights work to lower it.", hsic_plot(findings));
    const std::vector<EpochReport>& history = findings.contenders.front().history;
    for (const auto& metric : history.empty() ? NamedValues() : history.front().metrics) {
      if (metric.name != "hsic")
        section(metric.name, "Its mean over each epoch.", step_metric_plot(findings, metric.name));
    }
    out() << "</div>\n";
  }

  /// What the model's description has to show. That needs the whole model.
  [[nodiscard]] std::vector<Histogram> histograms() const {
    if (findings.model == nullptr || findings.users > findings.model->users()) return {};
    const Settings& settings = findings.model->settings();
    const Description* model = models_.find(settings["model"].text());
    if (model == nullptr || model->histograms == nullptr) return {};
    return model->histograms(settings, findings.model->form(), findings.model->histories);
  }

  void finalists() {
    std::vector<Row> rows{
        {"Model", "Validation " + metric_name(findings), "Training, s", "One query, ms", "File, MB"}};
    for (const Finalist& one : findings.finalists) {
      const Trial& trial = findings.trials.at(one.trial);
      rows.push_back({models_.label(trial.settings).title, fixed(trial.figure),
                      fixed(trial.training_seconds, 1), fixed(1e3 * one.query_seconds, 3),
                      fixed(1e-6 * static_cast<double>(one.bytes), 1)});
    }
    table("Each model at its best", rows);
  }

  void choices() {
    if (findings.choices.size() < 2) return;
    std::vector<Row> rows{{"Model", metric_name(findings)}};
    for (const Choice& one : findings.choices) rows.push_back({choice_name(one, models_), fixed(one.metric)});
    table("The last choice", rows);
    out() << "<p class=\"note\">On held-out users that no weight and no network was fitted on. A later row "
             "wins only if it gains more than the standard error. If that error is above 2%, a blend wins "
             "unless it loses by more.</p>\n";
  }

  void reliance() {
    const std::vector<Reliance> all =
        findings.model != nullptr ? reliance_of(*findings.model, models_) : std::vector<Reliance>();
    if (all.empty()) return;
    std::vector<Row> rows{{"Loss without it", "Kind", "Input"}};
    for (const Reliance& one : all)
      rows.push_back({fixed(100 * one.loss, 1) + '%', one.is_part ? "source" : "feature", one.input});
    table("What the ranker relies on", rows);
    out() << "<p class=\"note\">The share of the validation " << metric_name(findings)
          << " that is lost if the input is held at its mean. Inputs that say the same cover for each other, "
             "and losses near 0 are noise.</p>\n";
  }

  void contenders() {
    std::vector<Row> rows{{"Model", "k", "NDCG", "Recall", "Precision", "Hit", "Coverage"}};
    for (const Contender& one : findings.contenders) {
      const Metrics& m = one.metrics;
      if (one.each_user.empty()) continue;
      rows.push_back({one.name, std::to_string(m.k), fixed(m.ndcg), fixed(m.recall), fixed(m.precision),
                      fixed(m.hit),
                      fixed(findings.periods.empty() ? std::optional(m.coverage) : std::nullopt)});
    }
    table(findings.on_test ? "Test metrics" : "Validation metrics", rows);
  }

  void popular_items() {
    if (findings.held_out == nullptr || findings.held_out_items == nullptr) return;
    const Span<const Index> before = findings.held_out->item_counts();
    const Span<const Index> after = findings.held_out->truth_counts();
    const std::vector<Index> order = by_popularity(before);
    std::vector<Row> rows{{"% of training", std::string("% of ") + findings.held_out_name, "Item"}};
    for (std::size_t n = 0; n < std::min<std::size_t>(order.size(), 5); ++n) {
      const Index item = order[n];
      rows.push_back({fixed(100.0 * before[item] / total_of(before), 2),
                      fixed(100.0 * after[item] / total_of(after), 2),
                      item_text(findings.held_out_items->id(item), findings.names)});
    }
    table("The most popular items", rows);
  }

  void trials() {
    std::vector<const Trial*> ranked;
    for (const Trial& trial : findings.trials) ranked.push_back(&trial);
    std::ranges::stable_sort(ranked, std::greater(), &Trial::figure);
    std::vector<Row> rows{
        {"Trial", metric_name(findings), "Model", "Best epoch", "Seconds", "Ended", "Settings"}};
    for (const Trial* trial : ranked) {
      const Label label = models_.label(trial->settings);
      rows.push_back({std::to_string(trial - findings.trials.data()), fixed(trial->figure), label.title,
                      std::to_string(trial->best_epoch), fixed(trial->seconds, 1),
                      trial_end_names.at(static_cast<std::size_t>(trial->end)), label.text()});
    }
    table("All trials, best first", rows);
  }

  const Descriptions& models_;
};

}  // namespace detail

/// One HTML page that needs no script and no network: the verdict, a chart, examples, and then the details.
/// `models` describes the models in it.
DRREC_COLD inline std::string report_html(const Findings& findings, const Descriptions& models) {
  detail::require(!findings.contenders.empty(), "write_report: there must be a contender");
  return detail::ReportWriter(findings, models).html();
}

/// Writes that page. `models` is your registry, or a trainer's `models()`.
inline void write_report(const std::filesystem::path& path, const Findings& findings,
                         const Descriptions& models) {
  write_file(path, report_html(findings, models));
}

}  // namespace drrec
