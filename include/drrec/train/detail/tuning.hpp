#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrec/train/best_sellers.hpp"
#include "drrec/train/detail/climb.hpp"

/// What `TrainOptions::tune` tries. No rule here reads a clock, so the data and the seed fix the choice.
namespace drrec::detail {

/// Whether the model has alternatives, and the given options name no recipe.
DRREC_COLD inline bool leaves_choices(const Description& model, const Settings& given) {
  return !model.alternatives.empty() && !names_recipe(model, given);
}

/// With fewer validation users, a choice would mostly follow their noise.
inline bool can_tune_on(const TrainingSet& data) {
  const Holdout* held = data.validation();
  return data.holds_out() && held->ranked_users() >= 50 && held->unreachable_pairs() < held->pairs();
}

/// Each trial's changes to the given options. There is at least one trial.
DRREC_COLD inline std::vector<Settings> trials_for(const Trainer& trainer, std::string_view name,
                                                   const Settings& given, const TrainingSet& data) {
  const Descriptions& models = trainer.models();
  const Description& model = models[name];
  // Only events that are later than the others can tell how quickly a log ages.
  const bool ages = data.options().hold_out == Shift::timeline && !given.contains("half_life");
  const Option* half_life = ages ? model.option("half_life") : nullptr;
  const double of_best_sellers =
      half_life != nullptr ? BestSellers(trainer, data).settings().number_or("half_life", no_decay) : 0;
  std::vector<Alternative> alternatives = model.alternatives;
  const auto unused_with = [&](const Alternative& one) {
    Settings all = one.changes;
    all.update(given);
    const std::vector<std::string> unused = models.resolve(name, all).unused;
    return std::ranges::count_if(unused, [&](const std::string& option) { return given.contains(option); });
  };
  std::erase_if(alternatives, [&](const Alternative& one) {
    const Settings::Entry* first = one.changes.begin();
    return !one.changes.empty() && given.contains(first->name) &&
           model.option(first->name)->checked(given[first->name]) != first->value;
  });
  // No trial may take away the effect of an option that was given.
  Size fewest = std::numeric_limits<Size>::max();
  for (const Alternative& one : alternatives) fewest = std::min<Size>(fewest, unused_with(one));
  std::erase_if(alternatives, [&](const Alternative& one) { return unused_with(one) > fewest; });
  const Size usual = std::ranges::count(model.alternatives, false, &Alternative::is_reserve);
  alternatives.resize(std::max<Size>(std::min(usual, std::ssize(alternatives)), 1));

  std::vector<Settings> trials, resolved;
  for (Alternative& alternative : alternatives) {
    if (half_life != nullptr && of_best_sellers < no_decay) {
      const std::vector<double>& days = half_life->search;
      alternative.changes.set("half_life", *std::lower_bound(days.begin(), days.end() - 2,
                                                             alternative.look_back * of_best_sellers));
    }
    Settings changes, all = given;
    for (const auto& [option, value] : alternative.changes) {
      if (!given.contains(option)) changes.set(option, value);
    }
    all.update(changes);
    const Resolution complete = models.resolve(name, all);
    if (std::ranges::count(resolved, complete.settings) > 0) continue;
    resolved.push_back(complete.settings);
    trials.emplace_back();
    for (const auto& [option, value] : changes) {
      if (std::ranges::count(complete.unused, option) == 0) trials.back().set(option, value);
    }
  }
  return trials;
}

/// Tunes each option of `model` that changes its scores without retraining, and that is not given. Returns
/// those that moved. Those in `near` are from a like model, and need only short steps. `metric_of` may give
/// nothing, to end the tuning.
DRREC_COLD inline Settings tune_serving(TrainedModel& model, const Description& description,
                                        const Settings& given, const Settings& near,
                                        const std::function<std::optional<double>()>& metric_of) {
  Settings moved;
  double best = metric_of().value_or(0);
  for (const Option& option : description.options) {
    if (given.contains(option.name) || !is_tuned_in_serving(option, model.settings())) continue;
    const auto metric_at = [&](double value) -> std::optional<double> {
      if (value < option.range.least || value > option.range.most) return std::nullopt;
      model.set_option(option.name, value);
      return metric_of();
    };
    const auto start = model.settings()[option.name].as<double>();
    // Small steps alone could end on a bump of the noise, so some long ones come first.
    const bool is_near = near.contains(option.name);
    const double step = option.serving_step(model.settings()) / (is_near ? 2 : 1);
    double end = start;
    for (const double steps : {-8, -3, 3, 8}) {
      if (is_near) break;
      const double value = std::round(1000 * (start + steps * step)) / 1000,
                   metric = metric_at(value).value_or(0);
      if (metric > best) end = value;
      best = std::max(best, metric);
    }
    end = climb(end, best, std::max(step, std::abs(end - start) / 3), metric_at);
    model.set_option(option.name, end);
    if (end != start) moved.set(option.name, end);
  }
  return moved;
}

}  // namespace drrec::detail
