#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "drrec/search/detail/trials.hpp"

namespace drrec::detail {

/// Decides which trials to run. The models with no epochs go first, then those with epochs, at first narrow
/// and then wide. Within a model, each trial changes one setting of a good trial, and a change that gains is
/// tried again first.
class Search {
 public:
  Search(const Descriptions& models, const TrainingSet& data, const AutoOptions& options, Trials& trials)
      : models_(models),
        data_(data),
        options_(options),
        space_(models, options, data.part().timed),
        trials_(trials) {}

  DRREC_COLD void run() {
    std::vector<Settings> simple, trained;
    for (const Settings& start : space_.starting_points())
      (models_.of(start).has_epochs ? trained : simple).push_back(start);
    const bool ranks = may_rank(models_, options_) && options_.most_trials > 9;
    const Index most = options_.most_trials -
                       (may_combine(models_, options_) && options_.most_trials > 4 ? 1 : 0) - (ranks ? 1 : 0);
    const Limits for_simple = trained.empty() ? Limits{most, 1} : Limits{2 + (most - 2) / 2, 0.4};

    trials_.run_reference(start_of(models_, options_, models_.reference().name), 0);
    for (const Settings& start : simple) {
      if (may_go_on(for_simple) && !trials_.was_tried(start)) trials_.run(start);
    }
    trials_.run_reference(baseline_of(models_, options_), AutoResult::baseline);
    if (ranks) run_short_trainings({most, 1});
    tune_simple(for_simple);
    if (!trained.empty()) tune_trained(trained, {most, 1});
    tune_simple({most, 1});
  }

 private:
  /// Where a stage ends: a number of trials, and a share of the budget.
  struct Limits {
    Index trials;
    double share;
  };

  [[nodiscard]] const Trial& trial(Index number) const { return trials_.all()[number]; }
  [[nodiscard]] double metric(Index number) const { return trial(number).figure.value_or(0); }

  [[nodiscard]] bool may_go_on(Limits limits, double needed = 0) const {
    return !trials_.interrupted() && std::ssize(trials_.all()) < limits.trials &&
           trials_.seconds() < limits.share * options_.budget_seconds && trials_.seconds_left() > needed;
  }

  /// The trials that may win, with or without epochs, best first.
  [[nodiscard]] DRREC_COLD std::vector<Index> ranking(bool has_epochs) const {
    std::vector<Index> order;
    for (Index n = 0; n < std::ssize(trials_.all()); ++n) {
      const Settings& settings = trial(n).settings;
      if (trial(n).figure && models_.of(settings).has_epochs == has_epochs && trials_.may_win(settings))
        order.push_back(n);
    }
    std::ranges::stable_sort(order, std::greater(), [&](Index n) { return metric(n); });
    return order;
  }

  /// Runs an untried neighbour of `parent`, if it has one.
  DRREC_COLD bool vary(Index parent, bool with_width) {
    const Settings centre = trial(parent).settings;
    const auto moves = space_.neighbours(centre, with_width);
    std::size_t& next = next_move_[centre["model"].text()];
    for (std::size_t skipped = 0; skipped < moves.size(); ++skipped) {
      const std::size_t move = (next + skipped) % moves.size();
      const std::optional<Settings>& settings = moves[move];
      if (!settings || trials_.was_tried(*settings) || !trials_.may_win(*settings)) continue;
      trials_.run(*settings, parent);
      next = move + (trials_.all().back().figure > trial(parent).figure ? 0 : 1);
      return true;
    }
    return false;
  }

  /// The ranker's usual parts that have a few epochs. It gains more from one of these than from much tuning.
  DRREC_COLD void run_short_trainings(Limits limits) {
    for (PartRecipe& part : models_.parts(ranker_of(models_, options_, data_))) {
      if (part.settings.contains("dim"))
        part.settings.set(
            "dim", options_.dim.value_or(std::min(part.settings["dim"].as<Index>(), options_.max_dim)));
      if (part.epochs && trials_.may_win(part.settings) && may_go_on(limits))
        trials_.run(part.settings, no_index, 0, part.epochs);
    }
  }

  /// Every model is tuned, since a blend can use one that does not win. They take turns, so that each gets a
  /// similar amount of work, and one that is far behind gets less.
  DRREC_COLD void tune_simple(Limits limits) {
    while (may_go_on(limits)) {
      const std::vector<Index> order = ranking(false);
      std::vector<std::pair<double, Index>> turns;
      for (const auto& [name, best] : trials_.best()) {
        if (std::ranges::count(order, best.trial) == 0) continue;
        const auto tried = std::ranges::count_if(
            trials_.all(), [&, &model = name](const Trial& one) { return one.settings["model"] == model; });
        const double standing = (metric(best.trial) + 1e-9) / (metric(order.front()) + 1e-9);
        turns.emplace_back(static_cast<double>(tried) / std::max(std::pow(standing, 4), 0.2), best.trial);
      }
      std::ranges::sort(turns);
      if (std::ranges::none_of(turns, [&](const auto& turn) { return vary(turn.second, true); })) return;
    }
  }

  DRREC_COLD void tune_trained(const std::vector<Settings>& starts, Limits limits) {
    const double available = trials_.seconds_left();
    const auto plain = [&](const Settings& settings) { return models_.plain(settings); };
    Index first = no_index;
    for (const Settings& start : starts) {
      if (!may_go_on(limits, trial(AutoResult::baseline).seconds / 4)) return;
      if (trials_.was_tried(start)) continue;
      // Once a start has clearly beaten the baseline, scarce time is better spent on widening it.
      if (first != no_index && metric(first) > 1.1 * metric(AutoResult::baseline) &&
          trials_.seconds_left() < 0.85 * available)
        break;
      // Another loss may learn more slowly and still win, so a start is stopped only if it is far behind.
      trials_.run(start, first, 0.7);
      if (first == no_index) first = static_cast<Index>(trials_.all().size()) - 1;
    }
    const Limits early{limits.trials - (limits.trials - static_cast<Index>(trials_.all().size())) / 3, 1};
    climb_trained(early, 12, false, [&](const Trial& best) {
      // Width gains more than any one move. Its time is set aside, with that of an expensive move and of a
      // trial without the robust parts.
      const double wide =
          std::min(space_.widths(best.settings).back(), 4 * best.settings.number_or("dim", 1));
      return seconds_at(best, wide) + (options_.table ? 5 : 4) * best.seconds;
    });
    try_without(limits, plain);
    if (options_.table) try_without(limits, without_features);
    widen(limits);
    climb_trained(limits, 16, true, [](const Trial& best) { return 1.5 * best.seconds; });
    try_without(limits, plain);
  }

  /// Varies the best trials until `patience` in a row gain under 0.2%, or only `reserve(best)` seconds are
  /// left. Going on would mostly fit the validation data's noise.
  template <std::invocable<const Trial&> Reserve>
  void climb_trained(Limits limits, Index patience, bool with_width, const Reserve& reserve) {
    for (Index stale = 0; stale < patience;) {
      const std::vector<Index> order = ranking(true);
      if (order.empty() || !may_go_on(limits, reserve(trial(order.front())))) return;
      if (std::ranges::none_of(order, [&](Index parent) { return vary(parent, with_width); })) return;
      stale = trials_.all().back().figure > 1.002 * metric(order.front()) ? 0 : stale + 1;
    }
  }

  /// The time that a trial would take at another width, with what it adds to the last training.
  [[nodiscard]] double seconds_at(const Trial& narrow, double width) const {
    const double times = 0.15 + 0.85 * width / narrow.settings.number_or("dim", width);
    return times * narrow.seconds + (times - 1) * trials_.later_fits() * narrow.training_seconds;
  }

  /// Goes straight to the largest width that there is time for.
  DRREC_COLD void widen(Limits limits) {
    const std::vector<Index> order = ranking(true);
    if (order.empty()) return;
    Settings wide = trial(order.front()).settings;
    for (const double width : space_.widths(wide)) {
      if (width > wide.number_or("dim", width) &&
          may_go_on(limits, 0.85 * seconds_at(trial(order.front()), width)))
        wide.set("dim", static_cast<Index>(width));
    }
    if (!trials_.was_tried(wide)) trials_.run(wide, order.front());
  }

  /// This is what lets a report say what the features add, and what the robust parts add beside them.
  DRREC_COLD void try_without(Limits limits, const std::function<Settings(const Settings&)>& reduced) {
    for (const Index number : ranking(true)) {
      const Settings less = reduced(trial(number).settings);
      if (trial(number).each_user.empty() || less == simplified(models_.of(less), trial(number).settings))
        continue;
      if (!trials_.was_tried(less, true) && may_go_on(limits, trial(number).seconds)) trials_.run(less);
      return;
    }
  }

  const Descriptions& models_;
  const TrainingSet& data_;
  const AutoOptions& options_;
  SearchSpace space_;
  Trials& trials_;
  std::map<std::string, std::size_t> next_move_;  ///< For each model.
};

}  // namespace drrec::detail
