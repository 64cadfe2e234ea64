#pragma once

#include <string>
#include <vector>

#include "drrec/io/log/times.hpp"
#include "drrec/report/detail/page.hpp"
#include "drrec/serve/drift.hpp"

namespace drrec {
namespace detail {

class DriftReportWriter : Page {
 public:
  DriftReportWriter(const Drift& drift, const IdMap& items, const ItemNames* names)
      : drift_(drift), items_(items), names_(names) {}

  std::string html() {
    begin(drift_.verdict);
    out() << "<p><b>" << html_text(drift_.advice) << "</b></p>\n<p>The shift in items is "
          << fixed(drift_.total_variation, 3) << ", where chance alone gives " << fixed(drift_.by_chance, 3)
          << ". The model's " << html_text(drift_.metric) << " on these events is "
          << (drift_.metrics.number_or("users", 0) > 0 ? fixed(drift_.accuracy) : "unknown")
          << (drift_.validation ? ", and it was " + fixed(drift_.validation) + " on validation data" : "")
          << ".</p>\n";
    if (!drift_.periods.empty()) plots();
    measures();
    changes("The items that rose most", drift_.risen);
    changes("The items that fell most", drift_.fallen);
    return end();
  }

 private:
  static std::string day_of(Time time) { return format_time(time).substr(0, 10); }

  [[nodiscard]] Series by_week(const std::string& name, double DriftMeasures::*measure, int colour,
                               double scale = 1) const {
    Series series{name, {}, colour};
    for (const DriftPeriod& period : drift_.periods) {
      const Time days = period.start / one_day - drift_.periods.front().start / one_day;
      series.points.emplace_back(static_cast<double>(days) / 7, scale * (period.measures.*measure));
    }
    return series;
  }

  void plots() {
    const std::string weeks = "weeks since " + day_of(drift_.periods.front().start);
    out() << "<div class=\"plots\">\n";
    section("The shift in items", "The gap between the lines is the drift. Fewer events raise both.",
            {weeks,
             "total variation",
             {by_week("measured", &DriftMeasures::total_variation, 0),
              by_week("by chance", &DriftMeasures::by_chance, 2)}});
    section("Newcomers", "Among the users and the items of each week, those that the model does not know.",
            {weeks,
             "% new",
             {by_week("users", &DriftMeasures::new_user_share, 0, 100),
              by_week("items", &DriftMeasures::new_item_share, 1, 100)}});
    Plot accuracy{weeks, drift_.metric, {by_week("new events", &DriftMeasures::accuracy, 0)}};
    if (drift_.validation) {
      accuracy.series.push_back(by_week("validation", &DriftMeasures::accuracy, 2));
      for (auto& point : accuracy.series.back().points) point.second = *drift_.validation;
    }
    section("Accuracy", "Its level depends on how many events a user has in a period, so watch its trend.",
            accuracy);
    out() << "</div>\n";
  }

  void measures() {
    std::vector<Row> rows{
        {"From", "Events", "Shift", "By chance", "Drift", "% new users", "% new items", drift_.metric}};
    const auto add = [&](const std::string& name, const DriftMeasures& m) {
      rows.push_back({name, std::to_string(m.events), fixed(m.total_variation, 3), fixed(m.by_chance, 3),
                      m.drifted ? "yes" : "no", fixed(100 * m.new_user_share, 1),
                      fixed(100 * m.new_item_share, 1), fixed(m.accuracy)});
    };
    for (const DriftPeriod& period : drift_.periods) add(day_of(period.start), period.measures);
    add("All", drift_);
    table(drift_.periods.empty() ? "The new events" : "Week by week", rows);
  }

  void changes(const char* title, const std::vector<ItemChange>& changes) {
    std::vector<Row> rows{{"% before", "% now", "Item"}};
    for (const ItemChange& change : changes) {
      rows.push_back({fixed(100 * change.before, 2), fixed(100 * change.after, 2),
                      item_text(items_.id(change.item), names_)});
    }
    table(title, rows);
  }

  const Drift& drift_;
  const IdMap& items_;
  const ItemNames* names_;
};

}  // namespace detail

/// One HTML page with the verdict, and with plots if the drift was measured `by_week`. `items` has the IDs
/// that the new events were read with.
DRREC_COLD inline std::string drift_html(const Drift& drift, const IdMap& items,
                                         const ItemNames* names = nullptr) {
  return detail::DriftReportWriter(drift, items, names).html();
}

}  // namespace drrec
