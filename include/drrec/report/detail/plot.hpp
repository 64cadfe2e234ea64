#pragma once

#include <algorithm>
#include <cmath>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/core/error.hpp"
#include "drrec/core/strings.hpp"

/// Small plots as inline SVG. The page's style sheet gives the classes s0 to s4 their colours.
namespace drrec::detail {

/// Any bytes, as text in HTML or SVG.
inline std::string html_text(std::string_view bytes) {
  std::string text;
  for (const char c : printable(bytes)) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    text += special ? "&#" + std::to_string(int{c}).append(";") : std::string(1, c);
  }
  return text;
}

/// A stream whose numbers do not follow the program's locale.
inline std::ostringstream plain_stream() {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(4);
  return out;
}

inline constexpr int plot_colours = 5;

struct Series {
  enum class Style { line, dots, bars };

  std::string name;  ///< Empty: not in the legend.
  std::vector<std::pair<double, double>> points;
  int colour = 0;
  Style style = Style::line;
};

struct Plot {
  std::string x_label, y_label;
  std::vector<Series> series = {};
  std::vector<std::string> categories = {};  ///< If given, they stand at x = 0, 1, and so on.
};

/// An axis from 0 to a round number.
struct Axis {
  double step, end;

  static Axis up_to(double most, double least_step = 0) {
    const double rough = std::max((most > 0 ? most : 1) / 5, least_step);
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    const double step = unit * (rough > 5 * unit ? 10 : (rough > 2 * unit ? 5 : (rough > unit ? 2 : 1)));
    return {step, step * std::max(1.0, std::ceil(most / step - 1e-9))};
  }

  [[nodiscard]] int ticks() const { return static_cast<int>(std::lround(end / step)) + 1; }
};

class PlotWriter {
 public:
  explicit PlotWriter(Plot plot) : plot_(std::move(plot)) {
    double most_x = 0, most_y = 0;
    for (Series& series : plot_.series) {
      std::erase_if(series.points, [](const auto& point) { return !std::isfinite(point.second); });
      for (const auto& point : series.points) {
        most_x = std::max(most_x, point.first);
        most_y = std::max(most_y, point.second);
      }
    }
    x_ = Axis::up_to(most_x, 1);
    y_ = Axis::up_to(most_y);
  }

  /// The plot, then its legend.
  std::string html() {
    out_ << R"(<svg class="plot" viewBox="0 0 400 250" role="img" aria-label=")" << html_text(plot_.y_label)
         << " by " << html_text(plot_.x_label) << "\">";
    axes();
    for (std::size_t n = plot_.series.size(); n-- > 0;) draw(n);  // The first is on top.
    out_ << "</svg><p class=\"legend\">";
    for (const Series& series : plot_.series) {
      if (series.name.empty()) continue;
      out_ << "<span><i class=\"s" << series.colour << "\"></i>" << html_text(series.name) << "</span> ";
    }
    out_ << "</p>\n";
    return out_.str();
  }

 private:
  static constexpr double left = 46, right = 386, top = 24, bottom = 212;

  [[nodiscard]] double slot() const { return (right - left) / static_cast<double>(plot_.categories.size()); }
  [[nodiscard]] double x_of(double x) const {
    return left + (plot_.categories.empty() ? (right - left) * x / x_.end : slot() * (x + 0.5));
  }
  [[nodiscard]] double y_of(double y) const { return bottom - (bottom - top) * std::max(y, 0.0) / y_.end; }

  void label(double x, double y, const char* anchor, const Printable auto& text) {
    out_ << "<text x=\"" << x << "\" y=\"" << y << "\" text-anchor=\"" << anchor << "\">" << text
         << "</text>";
  }

  void axes() {
    for (int tick = 0; tick < y_.ticks(); ++tick) {
      const double y = y_of(tick * y_.step);
      out_ << R"(<path class="grid" d="M)" << left << ' ' << y << 'H' << right << "\"/>";
      label(left - 5, y + 4, "end", tick * y_.step);
    }
    for (int tick = 0; plot_.categories.empty() && tick < x_.ticks(); ++tick) {
      label(x_of(tick * x_.step), bottom + 15, "middle", std::llround(tick * x_.step));
    }
    for (std::size_t n = 0; n < plot_.categories.size(); ++n) {
      label(x_of(static_cast<double>(n)), bottom + 15, "middle", html_text(plot_.categories[n]));
    }
    label((left + right) / 2, bottom + 33, "middle", html_text(plot_.x_label));
    label(2, 11, "start", html_text(plot_.y_label));
  }

  void draw(std::size_t number) {
    const Series& series = plot_.series[number];
    out_ << "<g class=\"data s" << series.colour << "\">";
    if (series.style == Series::Style::bars) {
      const double width = 0.8 * slot() / static_cast<double>(plot_.series.size());
      for (const auto& [x, y] : series.points) {
        out_ << "<rect x=\"" << x_of(x) - 0.4 * slot() + width * static_cast<double>(number) << "\" y=\""
             << y_of(y) << "\" width=\"" << width - 1 << "\" height=\"" << bottom - y_of(y) << "\"/>";
      }
    } else if (series.style == Series::Style::dots || series.points.size() == 1) {
      for (const auto& [x, y] : series.points) {
        out_ << "<circle cx=\"" << x_of(x) << "\" cy=\"" << y_of(y) << R"(" r="3.5"/>)";
      }
    } else {
      out_ << "<polyline points=\"";
      for (const auto& [x, y] : series.points) out_ << x_of(x) << ',' << y_of(y) << ' ';
      out_ << "\"/>";
    }
    out_ << "</g>";
  }

  Plot plot_;
  Axis x_{}, y_{};
  std::ostringstream out_ = plain_stream();
};

}  // namespace drrec::detail
