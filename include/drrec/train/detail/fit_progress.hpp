#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "drrec/core/tensors.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec::detail {

/// How far a fit has come, apart from its model. It is stored as lists of numbers, with NaN for a value that
/// is absent.
struct FitProgress {
  FitResult result;
  double least_loss = 0;
  Index without_gain = 0;

  DRREC_COLD void save(Tensors& state) const {
    std::vector<double> history;
    NamedValues names;
    for (const EpochReport& e : result.history) {
      history.insert(history.end(),
                     {e.loss, e.hsic.value_or(absent), e.validation.value_or(absent), e.seconds});
      names.update(e.metrics);
    }
    state.add("fit.history", std::move(history));
    state.add("fit.best", std::vector{result.best_validation.value_or(absent), least_loss});
    state.add("fit.stop", std::vector{static_cast<Size>(result.stop)});
    state.add("fit.best_epoch", std::vector<Size>{result.best_epoch});
    state.add("fit.without_gain", std::vector<Size>{without_gain});
    for (const auto& metric : names) {
      std::vector<double> values;
      for (const EpochReport& e : result.history) values.push_back(e.metrics.number_or(metric.name, absent));
      state.add(sentence(metric_prefix, metric.name), std::move(values));
    }
  }

  DRREC_COLD void load(const Tensors& state) {
    const auto present = [](double x) { return std::isnan(x) ? std::nullopt : std::optional(x); };
    const Span<const double> history = state.get<double>("fit.history"),
                             best = state.get<double>("fit.best", {2});
    const Size epochs = history.size() / 4;
    const auto counter = [&](const char* name, Size most) {
      const Size value = state.get<Size>(name, {1})[0];
      require(value >= 0 && value <= most && epochs > 0 && history.size() % 4 == 0,
              "the state of the fit is not consistent");
      return static_cast<Index>(value);
    };
    result = {static_cast<StopReason>(counter("fit.stop", static_cast<Size>(StopReason::diverged))),
              counter("fit.best_epoch", epochs), present(best[0])};
    least_loss = best[1];
    without_gain = counter("fit.without_gain", epochs);
    for (Size k = 0; k < history.size(); k += 4) {
      EpochReport report{result.epochs() + 1, history[k], present(history[k + 1]), present(history[k + 2]),
                         history[k + 3]};
      if (report.hsic) report.set_metric("hsic", *report.hsic);
      result.history.push_back(std::move(report));
    }
    for (const Tensor& tensor : state.all()) {
      if (!tensor.name.starts_with(metric_prefix)) continue;
      const Span<const double> values = state.get<double>(tensor.name, {epochs});
      for (Size e = 0; e < epochs; ++e) {
        if (present(values[e]))
          result.history[e].set_metric(tensor.name.substr(metric_prefix.size()), values[e]);
      }
    }
  }

 private:
  static constexpr double absent = std::numeric_limits<double>::quiet_NaN();
  static constexpr std::string_view metric_prefix = "fit.metrics.";
};

}  // namespace drrec::detail
