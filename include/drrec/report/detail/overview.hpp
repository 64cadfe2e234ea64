#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "drrec/report/detail/page.hpp"
#include "drrec/report/detail/report_plots.hpp"
#include "drrec/report/look_closer.hpp"

namespace drrec::detail {

/// The first chapters of a report, which are for a reader who knows the shop and not the models.
class Overview : protected Page {
 protected:
  Overview(const Findings& own, const Descriptions& models)
      : findings(own), verdict(verdict_of(own, models)) {}

  void write_overview() {
    begin(verdict.headline);
    opening();
    chart();
    examples();
    groups();
  }

  const Findings& findings;
  const Verdict verdict;

 private:
  [[nodiscard]] double metric_of(const Contender& one) const {
    return monitored(one.metrics, findings.watch);
  }

  /// "+12% (+8.0% to +16%)", where `base` is the other's metric.
  static std::string gain_text(const Gain& gain, double base) {
    const auto text = [&](double difference) {
      return (difference < 0 ? "−" : "+") +
             (base > 0 ? percent_of(difference, base) : fixed(std::abs(difference)));
    };
    return sentence(text(gain.mean), " (", text(gain.low), " to ", text(gain.high), ')');
  }

  void opening() {
    const Contender& ours = findings.contenders[0];
    out() << "<p>";
    if (!can_be_judged(ours)) {
      out() << html_text(verdict.reasons) << "</p>\n";
      return;
    }
    out() << (!findings.periods.empty()
                  ? "The models were replayed over the last " +
                        counted(std::ssize(findings.periods), "period") +
                        " of the log, and trained on what came before each."
                  : "Some of what users picked was hidden from the models, which then had to find it.")
          << " Of " << html_text(ours.name) << "’s lists of " << counted(ours.metrics.k, "item") << ", "
          << fixed(100 * ours.metrics.hit, 0) << "% had something that the user did pick";
    if (findings.best_sellers.value_or(0) > 0)
      out() << ", against "
            << fixed(100 * findings.contenders.at(findings.best_sellers.value_or(0)).metrics.hit, 0)
            << "% for the best sellers";
    out() << ".</p>\n";
    for (const std::string& caution : findings.cautions)
      out() << "<p class=\"note\">" << html_text(caution) << "</p>\n";
  }

  /// A whisker is the interval of the gap to the first contender, so it says what the verdict says.
  void chart() {
    if (verdict.gains.size() < 2) return;
    const Contender& ours = findings.contenders[0];
    chapter("How they compare",
            sentence(metric_name(findings), " for ", ours.each_user.size(),
                     " users; a longer bar is better. A whisker is the 95% "
                     "interval of the gap to ",
                     ours.name, ". If it crosses the dashed line, that gap may be chance.",
                     findings.on_test ? "" : " The same data chose the model, so its bar is a little long."));
    double most = 1e-12;
    for (std::size_t n = 0; n < verdict.gains.size(); ++n)
      most = std::max(most, metric_of(ours) - verdict.gains[n].low);
    const auto x = [&](double metric) {
      return sentence('"', fixed(std::max(100 * metric / most, 0.0), 1), "%\"");
    };
    const auto line = [&](const char* style, double from, double to, int top, int bottom) {
      out() << "<line" << style << " x1=" << x(from) << " x2=" << x(to) << " y1=\"" << top << "%\" y2=\""
            << bottom << "%\"/>";
    };
    out() << "<div class=\"bars\">\n";
    for (std::size_t n = 0; n < verdict.gains.size(); ++n) {
      const Contender& one = findings.contenders[n];
      const double low = metric_of(ours) - verdict.gains[n].high,
                   high = metric_of(ours) - verdict.gains[n].low;
      out() << "<b>" << html_text(one.name) << R"(</b><svg aria-hidden="true"><rect class="s)"
            << n % plot_colours << R"(" height="100%" width=)" << x(metric_of(one)) << "/>";
      if (n > 0) {
        line(R"( class="mark")", metric_of(ours), metric_of(ours), -90, 100);
        line("", low, high, 50, 50);
        for (const double end : {low, high}) line("", end, end, 25, 75);
      }
      out() << "</svg><p class=\"note\">" << fixed(metric_of(one));
      if (n > 0)
        out() << "; the gain of " << html_text(ours.name) << " is "
              << gain_text(verdict.gains[n], metric_of(one));
      out() << "</p>\n";
    }
    out() << "</div>\n";
  }

  void examples() {
    if (findings.examples.empty()) return;
    chapter("What it recommends",
            "These users were not chosen for their results. A tick marks what they then picked.");
    const auto name = [&](const std::string& id) {
      const std::string_view own = findings.names != nullptr ? findings.names->name(id) : "";
      return html_text((own.empty() ? id : own).substr(0, 200));
    };
    out() << "<div class=\"cards\">\n";
    for (const Example& one : findings.examples) {
      out() << "<div class=\"card\"><div><b>A user’s "
            << (one.items > std::ssize(one.recent) ? sentence("latest of ", one.items, " items") : "items")
            << "</b><ul>";
      for (const std::string& id : one.recent) out() << "<li>" << name(id) << "</li>";
      out() << "</ul></div><div><b>The top of their list</b><ol>";
      for (const std::string& id : one.listed)
        out() << "<li>" << name(id)
              << (std::ranges::count(one.picked, id) > 0 ? " <b class=\"s3\">✓</b>" : "") << "</li>";
      out() << "</ol></div></div>\n";
    }
    out() << "</div>\n";
  }

  /// "Shares of the picks: known 80%, new 20%."
  static std::string shares_text(const std::vector<PickGroup>& all) {
    Size total = 0;
    for (const PickGroup& group : all) total += group.picks;
    std::string text;
    for (const PickGroup& group : all) {
      if (group.picks > 0)
        text += sentence(text.empty() ? "Shares of the picks: " : ", ", group.name, ' ',
                         fixed(100.0 * group.picks / total, 0), '%');
    }
    return text + '.';
  }

  void groups() {
    if (findings.by_items.empty()) return;
    chapter("Where it does well", sentence("A pick is found if it is among the first ",
                                           findings.contenders[0].metrics.k, " items of its user’s list."));
    out() << "<div class=\"plots\">\n";
    if (findings.periods.empty()) {
      section("By period",
              "The lists stay the same throughout. Items that the models do not know are left out.",
              hits_plot(findings, findings.by_period, "picks from this time on"));
    }
    section("By period", "Each period has a model that knows all before it.", periods_plot(findings));
    section("Known and new users",
            shares_text(findings.by_users) + " A new user’s list is made from their first picks.",
            hits_plot(findings, findings.by_users, "users"));
    section("Popular, rare and new items",
            shares_text(findings.by_items) + " A new item had no event in training.",
            hits_plot(findings, findings.by_items, "items"));
    out() << "</div>\n";
    periods();
  }

  void periods() {
    const std::vector<ScoredPeriod>& all = findings.periods;
    std::vector<Row> rows{{"From", "Users", metric_name(findings)}};
    for (std::size_t n = 1; n < findings.contenders.size(); ++n)
      rows[0].push_back("Gain over " + rival_name(findings, n));
    for (const ScoredPeriod& period : all) {
      const Time step = all.size() > 1 ? all[1].start - all[0].start : 0;
      Row& row = rows.emplace_back(Row{
          moment_text(period.start, period.start % one_day == 0 && step % one_day == 0 ? one_day : 0), "0"});
      for (const Contender& one : period.contenders) {
        const Contender& ours = period.contenders[0];
        row[1] = std::to_string(ours.each_user.size());
        row.push_back(&one == &ours ? fixed(metric_of(ours))
                                    : (can_be_judged(ours)
                                           ? gain_text(gain_over(ours, one, findings.watch), metric_of(one))
                                           : "too few users"));
      }
      row.resize(rows[0].size(), "-");
    }
    table(findings.contenders[0].name + " in each period, with 95% intervals", rows);
  }
};

}  // namespace drrec::detail
