#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/data/item_names.hpp"
#include "drrec/report/detail/plot.hpp"

namespace drrec::detail {

inline constexpr const char* report_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1c2330; --soft: #586174; --rule: #dde1e8; --page: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #a3abba; --rule: #363c49; --page: #14171d } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page); max-width: 78rem;
       margin: 0 auto; padding: 1.5rem 1rem; overflow-wrap: anywhere }
h1 { font-size: clamp(1.5rem, 4vw, 2.2rem); line-height: 1.2; margin: 0 0 .6rem }
h2 { font-size: 1.3rem; margin: 2.2rem 0 .2rem } h3 { font-size: 1.05rem; margin: 1.2rem 0 .2rem }
p { max-width: 56rem; margin: .4rem 0 }
.note, .legend { color: var(--soft); font-size: .875rem }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(22rem, 100%), 1fr)); gap: 0 2rem }
.plot { width: 100%; margin-top: .5rem } text { fill: var(--soft); font-size: 12px } .grid { stroke: var(--rule) }
.s0 { color: #2277dd } .s1 { color: #e08214 } .s2 { color: #98a0ae } .s3 { color: #2a9d6f } .s4 { color: #a766c9 }
rect, circle { fill: currentColor } polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
.legend span { margin-right: .8rem; display: inline-block }
.legend i { display: inline-block; width: .7rem; height: .7rem; margin-right: .35rem; background: currentColor }
.table { overflow-x: auto } table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.2rem .25rem 0; border-bottom: 1px solid var(--rule); white-space: nowrap }
.bars { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 0 1rem; align-items: center; max-width: 56rem; margin-top: 1rem }
.bars > b { grid-row: span 2; align-self: start } .bars svg { width: 100%; height: 1.6rem; overflow: visible } .bars p { margin: 0 0 .7rem }
.bars line { stroke: var(--ink); stroke-width: 2 } .bars .mark { stroke: var(--soft); stroke-width: 1; stroke-dasharray: 3 2 }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(32rem, 100%), 1fr)); gap: 1rem; margin-top: .8rem }
.card { display: grid; grid-template-columns: 1fr 1fr; gap: 1rem; border: 1px solid var(--rule); border-radius: .4rem; padding: .7rem; font-size: .875rem }
.card ul, .card ol { margin: .2rem 0 0; padding-left: 1.3rem }
</style>
)";

/// What the reports share: one HTML page with no script and no link. All text that it is given is escaped.
class Page {
 protected:
  using Row = std::vector<std::string>;

  static std::string fixed(const std::optional<double>& value, int digits = 4) {
    return value ? strings::fixed(*value, digits) : "-";
  }

  /// An item's ID, and its name if it has one.
  static std::string item_text(std::string_view id, const ItemNames* names) {
    const std::string_view name = names != nullptr ? names->name(id) : "";
    return sentence(id.substr(0, 200), name.empty() ? "" : ": ", name.substr(0, 200));
  }

  void begin(const std::string& headline) {
    out_ << report_head << "<title>" << html_text(headline) << "</title></head><body>\n<h1>"
         << html_text(headline) << "</h1>\n";
  }

  void chapter(const std::string& title, const std::string& note) {
    out_ << "<h2>" << html_text(title) << "</h2><p class=\"note\">" << html_text(note) << "</p>\n";
  }

  void section(const std::string& title, const std::string& note, Plot plot) {
    if (plot.series.empty()) return;
    out_ << "<section><h3>" << html_text(title) << "</h3><p class=\"note\">" << html_text(note) << "</p>"
         << PlotWriter(std::move(plot)).html() << "</section>\n";
  }

  /// The first row is the header.
  void table(const std::string& title, const std::vector<Row>& rows) {
    if (rows.size() < 2) return;
    out_ << "<h3>" << html_text(title) << "</h3><div class=\"table\"><table>\n";
    for (const Row& row : rows) {
      const char* cell = &row == rows.data() ? "th>" : "td>";
      out_ << "<tr>";
      for (const std::string& text : row) out_ << '<' << cell << html_text(text) << "</" << cell;
      out_ << "</tr>\n";
    }
    out_ << "</table></div>\n";
  }

  std::string end() {
    out_ << "</body></html>\n";
    return out_.str();
  }

  std::ostream& out() { return out_; }

 private:
  std::ostringstream out_ = plain_stream();
};

}  // namespace drrec::detail
