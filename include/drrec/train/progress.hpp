#pragma once

#include <cmath>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>

#include "drrec/train/fit_options.hpp"

namespace drrec {

/// How `Progress` writes.
enum class ProgressStyle {
  bar,   ///< One line, redrawn, with the time left. For a terminal.
  lines  ///< A line for each `eval_every` epochs. For a log.
};

/// A callback for `fit` that shows its progress on the caller's stream.
class Progress {
 public:
  /// `out` must outlive it.
  explicit Progress(std::ostream& out, ProgressStyle style = ProgressStyle::bar)
      : out_(&out), style_(style) {}

  /// Starts afresh, so that one object can follow several fits in turn.
  void on_start(const FitOptions& options) {
    options_ = options;
    validation_.reset();
    drawn_at_ = -1;
  }

  /// Shows the loss and the latest validation metric. Between evaluations, the bar is redrawn at most ten
  /// times a second.
  void on_epoch(const EpochReport& report) {
    if (report.validation) validation_ = report.validation;
    const bool due = report.epoch % options_.eval_every == 0 || report.epoch == options_.epochs;
    if (style_ == ProgressStyle::lines) {
      if (due) *out_ << summary(report) << std::endl;
    } else if (due || report.seconds - drawn_at_ >= 0.1) {
      drawn_at_ = report.seconds;
      *out_ << '\r' << bar(report) << "\033[K" << std::flush;
    }
  }

  /// Ends the bar's line.
  void on_finish(const FitResult& /*result*/) {
    if (style_ == ProgressStyle::bar) *out_ << std::endl;
  }

 private:
  [[nodiscard]] std::string summary(const EpochReport& report) const {
    std::ostringstream text;
    text << std::setprecision(4) << "epoch " << report.epoch << '/' << options_.epochs << "  loss "
         << report.loss;
    for (const auto& [name, value] : report.metrics) {
      if (style_ == ProgressStyle::lines) text << "  " << name << ' ' << value.as<double>();
    }
    if (validation_) {
      text << (options_.watch == Watch::ndcg ? "  ndcg@" : "  recall@") << options_.k << ' ' << std::fixed
           << *validation_;
    }
    return text.str();
  }

  [[nodiscard]] std::string bar(const EpochReport& report) const {
    constexpr Size width = 12;
    const Size full = width * report.epoch / options_.epochs;
    const auto left = std::llround(report.seconds / report.epoch * (options_.epochs - report.epoch));
    std::ostringstream text;
    text << '[' << std::string(full, '#') << std::string(width - full, '.') << "] " << summary(report) << "  "
         << (options_.validation != nullptr ? "<" : "") << left / 60 << ':' << std::setfill('0')
         << std::setw(2) << left % 60 << " left";
    return text.str();
  }

  std::ostream* out_;
  ProgressStyle style_;
  FitOptions options_;
  std::optional<double> validation_;
  double drawn_at_ = -1;
};

}  // namespace drrec
