#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "drrec/backend/state.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec::detail {

/// How far a fit has come, apart from its model.
struct FitProgress {
  FitResult result;
  double least_loss = 0;
  Index without_gain = 0;

  /// As lists of numbers, with NaN for a figure that is absent.
  template <Backend B, StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    constexpr double absent = std::numeric_limits<double>::quiet_NaN();
    const auto present = [](double x) { return std::isnan(x) ? std::nullopt : std::optional(x); };
    std::vector<double> history, best{result.best_validation.value_or(absent), least_loss};
    for (const EpochReport& e : result.history) {
      history.insert(history.end(),
                     {e.loss, e.hsic.value_or(absent), e.validation.value_or(absent), e.seconds});
    }
    auto stop = static_cast<Size>(result.stop);
    Size best_epoch = result.best_epoch, waited = without_gain;
    visit("fit.history", history);
    visit("fit.best", best);
    visit("fit.stop", stop);
    visit("fit.best_epoch", best_epoch);
    visit("fit.without_gain", waited);

    const Size epochs = std::ssize(history) / 4;
    require(best.size() == 2 && epochs > 0 && history.size() % 4 == 0 && best_epoch <= epochs &&
                waited <= epochs && stop <= static_cast<Size>(StopReason::diverged),
            "the state of the fit is not consistent");
    result = {static_cast<StopReason>(stop), static_cast<Index>(best_epoch), present(best[0])};
    for (std::size_t k = 0; k < history.size(); k += 4) {
      result.history.push_back({result.epochs() + 1, history[k], present(history[k + 1]),
                                present(history[k + 2]), history[k + 3]});
    }
    least_loss = best[1];
    without_gain = static_cast<Index>(waited);
  }
};

}  // namespace drrec::detail
