#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "drrec/io/atomic_file.hpp"
#include "drrec/report/detail/report_plots.hpp"

namespace drrec {
namespace detail {

inline constexpr const char* report_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1c2330; --soft: #586174; --rule: #dde1e8; --page: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #a3abba; --rule: #363c49; --page: #14171d } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 78rem;
       margin: 0 auto; padding: 1.5rem 1rem; overflow-wrap: anywhere }
h1 { font-size: clamp(1.5rem, 4vw, 2.2rem); line-height: 1.2; margin: 0 0 .6rem }
h2 { font-size: 1.05rem; margin: 1.5rem 0 .2rem }
p { max-width: 56rem; margin: .4rem 0 }
.note, .legend { color: var(--soft); font-size: .875rem }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); gap: 0 2rem }
.plot { width: 100%; margin-top: .5rem } text { fill: var(--soft); font-size: 12px } .grid { stroke: var(--rule) }
.s0 { color: #2277dd } .s1 { color: #e08214 } .s2 { color: #98a0ae } .s3 { color: #2a9d6f }
rect, circle { fill: currentColor } polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
.legend span { margin-right: .8rem; display: inline-block }
.legend i { display: inline-block; width: .7rem; height: .7rem; margin-right: .35rem; background: currentColor }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid var(--rule); white-space: nowrap }
</style>
)";

class ReportWriter {
 public:
  ReportWriter(const Findings& findings, const Descriptions& models) : findings_(findings), models_(models) {}

  std::string html() {
    const Verdict verdict = verdict_of(findings_, models_);
    out_ << report_head << "<title>" << html_text(verdict.headline) << "</title></head><body>\n<h1>"
         << html_text(verdict.headline) << "</h1>\n";
    if (!verdict.robustness.empty()) out_ << "<p><b>" << html_text(verdict.robustness) << "</b></p>\n";
    out_ << "<p>" << html_text(verdict.reasons) << "</p>\n";
    about();
    finalists();
    plots();
    contenders();
    popular_items();
    trials();
    out_ << "</body></html>\n";
    return out_.str();
  }

 private:
  using Row = std::vector<std::string>;

  static std::string fixed(const std::optional<double>& value, int digits = 4) {
    return value ? (plain_stream() << std::fixed << std::setprecision(digits) << *value).str() : "-";
  }

  void about() {
    out_ << "<p class=\"note\">Trained on " << html_text(findings_.data);
    if (const TrainedModel* model = findings_.model) {
      out_ << ": " << model->users() << " users, " << model->items() << " items, "
           << model->histories.entries() << " events";
      const std::string settings = models_.label(model->settings()).text();
      if (!settings.empty()) out_ << ". Settings: " << html_text(settings);
    }
    out_ << ". Intervals are from a paired bootstrap over users, for one training seed.</p>\n";
  }

  void plots() {
    const auto section = [&](const std::string& title, const std::string& note, Plot plot) {
      if (plot.series.empty()) return;
      out_ << "<section><h2>" << html_text(title) << "</h2><p class=\"note\">" << html_text(note) << "</p>"
           << PlotWriter(std::move(plot)).html() << "</section>\n";
    };
    out_ << "<div class=\"plots\">\n";
    section("The shift", "The gap between the curves is the shift in popularity.",
            popularity_plot(findings_));
    section("Learning", "Each model, as it trained.", learning_plot(findings_));
    section("Where the hits are", "Recall among popular, middling and rare items.", recall_plot(findings_));
    section("The search", "Each dot is one setting.", trials_plot(findings_));
    for (const Histogram& own : histograms()) section(own.title, own.note, histogram_plot(own));
    section("Sample weights", "Each starts at 1, and falls if its interests are alike.",
            sample_weights_plot(findings_));
    section("Dependence between interests", "The sample weights work to lower it.", hsic_plot(findings_));
    const std::vector<EpochReport>& history = findings_.contenders.front().history;
    for (const auto& metric : history.empty() ? NamedValues() : history.front().metrics) {
      if (metric.name != "hsic")
        section(metric.name, "Its mean over each epoch.", step_metric_plot(findings_, metric.name));
    }
    out_ << "</div>\n";
  }

  /// What the model's description has to show.
  [[nodiscard]] std::vector<Histogram> histograms() const {
    if (findings_.model == nullptr) return {};
    const Settings settings = findings_.model->settings();
    const Description* model = models_.find(settings["model"].text());
    if (model == nullptr || model->histograms == nullptr) return {};
    return model->histograms(settings, findings_.model->form(), findings_.model->histories);
  }

  /// The first row is the header.
  void table(const char* title, const std::vector<Row>& rows) {
    if (rows.size() < 2) return;
    out_ << "<h2>" << title << "</h2><div class=\"table\"><table>\n";
    for (const Row& row : rows) {
      const char* cell = &row == rows.data() ? "th>" : "td>";
      out_ << "<tr>";
      for (const std::string& text : row) out_ << '<' << cell << html_text(text) << "</" << cell;
      out_ << "</tr>\n";
    }
    out_ << "</table></div>\n";
  }

  void finalists() {
    std::vector<Row> rows{
        {"Model", "Validation " + metric_name(findings_), "Training, s", "One query, ms", "File, MB"}};
    for (const Finalist& one : findings_.finalists) {
      const Trial& trial = findings_.trials.at(one.trial);
      rows.push_back({label_of(trial, models_).title, fixed(trial.figure), fixed(trial.training_seconds, 1),
                      fixed(1e3 * one.query_seconds, 3), fixed(1e-6 * static_cast<double>(one.bytes), 1)});
    }
    table("Each model at its best", rows);
  }

  void contenders() {
    std::vector<Row> rows{{"Model", "k", "NDCG", "Recall", "Precision", "Hit", "Coverage"}};
    for (const Contender& one : findings_.contenders) {
      const Metrics& m = one.metrics;
      if (one.each_user.empty()) continue;
      rows.push_back({one.name, std::to_string(m.k), fixed(m.ndcg), fixed(m.recall), fixed(m.precision),
                      fixed(m.hit), fixed(m.coverage)});
    }
    table(findings_.on_test ? "Test metrics" : "Validation metrics", rows);
  }

  void popular_items() {
    if (findings_.held_out == nullptr || findings_.held_out_items == nullptr) return;
    const Span<const Index> before = findings_.held_out->item_counts();
    const std::vector<Index> after = findings_.held_out->truth().column_counts(),
                             order = by_popularity(before);
    std::vector<Row> rows{{"% of training", std::string("% of ") + findings_.held_out_name, "Item"}};
    for (std::size_t n = 0; n < std::min<std::size_t>(order.size(), 5); ++n) {
      const Index item = order[n];
      rows.push_back({fixed(100.0 * before[item] / total_of(before), 2),
                      fixed(100.0 * after[item] / total_of(after), 2),
                      std::string(findings_.held_out_items->id(item).substr(0, 200))});
    }
    table("The most popular items", rows);
  }

  void trials() {
    std::vector<const Trial*> ranked;
    for (const Trial& trial : findings_.trials) ranked.push_back(&trial);
    std::ranges::stable_sort(ranked, std::greater(), &Trial::figure);
    std::vector<Row> rows{
        {"Trial", metric_name(findings_), "Model", "Best epoch", "Seconds", "Ended", "Settings"}};
    for (const Trial* trial : ranked) {
      const Label label = label_of(*trial, models_);
      rows.push_back({std::to_string(trial - findings_.trials.data()), fixed(trial->figure), label.title,
                      std::to_string(trial->best_epoch), fixed(trial->seconds, 1),
                      trial_end_names.at(static_cast<std::size_t>(trial->end)), label.text()});
    }
    table("All trials, best first", rows);
  }

  const Findings& findings_;
  const Descriptions& models_;
  std::ostringstream out_ = plain_stream();
};

}  // namespace detail

/// One HTML page that needs no script and no network: the verdict in plain words, then plots and tables.
/// `models` describes the models in it.
DRREC_COLD inline std::string report_html(const Findings& findings, const Descriptions& models) {
  detail::require(!findings.contenders.empty(), "write_report: there must be a contender");
  return detail::ReportWriter(findings, models).html();
}

inline void write_report(const std::filesystem::path& path, const Findings& findings,
                         const Descriptions& models) {
  write_file(path, report_html(findings, models));
}

}  // namespace drrec
