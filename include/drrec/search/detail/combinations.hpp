#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/search/detail/trials.hpp"

namespace drrec::detail {

/// Combines the models' best trials into a blend and a ranker. It chooses between those and the best single
/// model on held-out users that neither was fitted on, and takes the simpler unless the other clearly gains.
class Combinations {
 public:
  Combinations(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, Trials& trials,
               AutoResult& result)
      : trainer_(trainer), data_(data), options_(options), trials_(trials), result_(result) {}

  DRREC_COLD void run() {
    take_best_trials();
    if (!may_blend() && !may_learn()) return;
    const Stopwatch clock;
    std::vector<SecondStage::Variant> variants;
    try {
      const bool learns = may_learn();
      collect(learns ? ranker_of(models_, options_, data_) : blend_settings());
      if (learns) stage_->fit_variants(variants);
    } catch (const DeviceError&) {
      throw;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // With too little time or data, the choice is among what was done.
    }
    if (stage_ && !trials_.interrupted()) choose(variants, clock.seconds());
  }

  /// If the ranker has won, its network after all windows.
  [[nodiscard]] const std::optional<Tensors>& network() const { return network_; }

 private:
  /// A part of the blend must gain this share to be worth its time in every query.
  static constexpr double least_gain = 0.005;
  /// The share of the metric that may be given up for items with no event.
  static constexpr double most_loss = 0.01;
  static constexpr Index most_blended = 3;
  static constexpr Size most_candidates = 800;  ///< Of all parts. More cost time, and gain nothing.
  static constexpr std::size_t most_blend_lists = 4000;

  [[nodiscard]] bool has_room(Index trials) const {
    return std::ssize(trials_.all()) + trials <= options_.most_trials;
  }
  [[nodiscard]] bool may_blend() const {
    return may_combine(models_, options_) && tuned_ >= 2 && has_room(1);
  }

  [[nodiscard]] bool may_learn() const {
    return may_rank(models_, options_) && has_room(may_blend() ? 2 : 1);
  }

  [[nodiscard]] Size place_of(const Settings& settings) const {
    return std::ranges::find(recipes_, settings, &PartRecipe::settings) - recipes_.begin();
  }

  void add_part(const Settings& settings, Index epochs, const Form& form, double seconds) {
    recipes_.push_back({settings, epochs > 0 ? std::optional(epochs) : std::nullopt});
    forms_.push_back(form);
    seconds_.push_back(seconds);
  }

  /// If some items have no event, the model that goes by the table alone is taken as its defaults serve it.
  /// Tuning for all items may have made it favour popular ones so much that it no longer tells the others
  /// apart.
  DRREC_COLD void take_best_trials() {
    const bool has_cold_items = std::ranges::count(result_.validation.item_counts(), 0) > 0;
    const Trials::Best* by_table = nullptr;
    for (const auto& [name, best] : trials_.best()) {
      const Trial& trial = trials_.all()[best.trial];
      // A model that is far behind is not worth its time, unless it is as cheap as popularity or knows new
      // items.
      const bool is_of_use =
          trial.figure.value_or(0) >= 0.25 * trials_.all()[result_.winner].figure.value_or(0) ||
          best.model.form().kind == FormKind::prior || models_[name].needs_items;
      if (best.trial != result_.winner &&
          (!is_of_use || !trials_.may_win(trial.settings) || std::ssize(recipes_) + 1 >= most_parts))
        continue;
      add_part(trial.settings, trial.best_epoch, best.model.form(), trial.training_seconds);
      if (has_cold_items && by_table == nullptr && models_[name].needs_items) by_table = &best;
    }
    if (by_table != nullptr && by_table->trial != result_.winner) {
      const Description& model = models_.of(by_table->model.settings());
      const Settings usual = start_of(models_, options_, model.name);
      Settings untuned = by_table->model.settings();
      for (const Option& option : model.options) {
        if (option.serving_step != nullptr) untuned.set(option.name, usual[option.name]);
      }
      cold_part_ = place_of(by_table->model.settings());
      recipes_[*cold_part_].settings = untuned;
    }
    tuned_ = recipes_.size();
  }

  /// Stops the ranker if the last training would no longer fit into the budget.
  [[nodiscard]] std::function<void(double)> progress() const {
    return [this](double done) {
      if (options_.on_progress) options_.on_progress("the ranker", done);
      require<Interrupted>(!trials_.interrupted() && seconds_left() > -0.01 * options_.budget_seconds,
                           "the ranker was given up");
    };
  }

  [[nodiscard]] double seconds_left() const {
    const double others = std::accumulate(seconds_.begin() + static_cast<Size>(tuned_), seconds_.end(), 0.0);
    return trials_.seconds_to_end() - trials_.refit_factor() * others;
  }

  /// Tuned models tend to be alike, so the ranker also gets its usual parts, where those are quick to fit.
  DRREC_COLD void add_usual_parts(const Settings& settings) {
    for (PartRecipe& part : models_.parts(settings)) {
      const auto best = trials_.best().find(part.settings["model"].text());
      for (const char* name : {"kept", "storage"}) {
        if (best != trials_.best().end() && part.settings.contains(name))
          part.settings.set(name, best->second.model.settings()[name]);
      }
      if (best == trials_.best().end() || !trials_.is_quick(best->second.trial) ||
          !trials_.may_win(part.settings) || std::ssize(recipes_) == most_parts ||
          (cold_part_ && models_.of(part.settings).needs_items) ||
          std::ranges::count(recipes_, part.settings, &PartRecipe::settings) > 0)
        continue;
      const Stopwatch clock;
      FitJob job{part.settings, data_.training_data(data_.part())};
      job.data.progress = progress();
      const Form form = trainer_.fit(job).form;
      add_part(part.settings, 0, form, clock.seconds());
    }
  }

  /// It takes as many windows as the settings ask for, and as there is time for.
  DRREC_COLD void collect(Settings settings) {
    if (settings.contains("windows")) {
      add_usual_parts(settings);
      settings.set("candidates",
                   std::min(settings["candidates"].as<Size>(), most_candidates / std::ssize(recipes_)));
    }
    Stopwatch clock;
    SecondStage& stage =
        stage_.emplace(trainer_, settings, recipes_, forms_, data_, options_.keep_seen, progress());
    double expected = clock.seconds() + std::accumulate(seconds_.begin(), seconds_.end(), 0.0);
    while (stage.windows() < settings.number_or("windows", 1) &&
           seconds_left() > expected + trials_.network_seconds()) {
      clock = {};
      if (!stage.add_window()) break;
      expected = clock.seconds();
    }
  }

  DRREC_COLD void choose(const std::vector<SecondStage::Variant>& variants, double seconds) {
    Index choice = result_.winner;
    const Settings single = trials_.all()[choice].settings;
    std::vector<double> standing =
        stage_->check([&](const RankingExamples& /*fitted*/, const RankingExamples& checked) {
          return metrics_of_part(place_of(single), checked, trials_.monitor());
        });
    result_.choices.push_back({single, stage_->mean_of(standing)});
    if (may_blend()) try_blend(choice, standing);
    for (const SecondStage::Variant& variant : variants)
      result_.choices.push_back({variant.settings, stage_->mean_of(variant.metrics)});
    if (!variants.empty()) {
      const SecondStage::Variant& variant = SecondStage::chosen(variants);
      const Index number = add_trial(variant.settings, recipes_, forms_, variant.network, seconds);
      if (clearly_gains(variant.metrics, standing)) {
        choice = number;
        finish_ranker(variant);
      }
    }
    result_.winner = choice;
  }

  DRREC_COLD void finish_ranker(const SecondStage::Variant& variant) {
    try {
      network_ = stage_->final_network(variant);
    } catch (const Interrupted&) {
      network_ = variant.network;
    }
  }

  DRREC_COLD void try_blend(Index& choice, std::vector<double>& standing) {
    const Stopwatch clock;
    const std::vector<Form> forms(forms_.begin(), forms_.begin() + static_cast<Size>(tuned_));
    std::vector<double> costs(tuned_);
    std::transform(forms.begin(), forms.end(), costs.begin(),
                   [&](const Form& form) { return query_cost(form); });
    PartWeights::Choice blend;
    std::vector<double> own;
    const auto wins_with = [&](Index most) {
      blend = {};
      own = stage_->check([&](RankingExamples fitted, const RankingExamples& checked) {
        fitted.lists.resize(std::min(fitted.lists.size(), most_blend_lists));
        const PartWeights weights(fitted, forms, trials_.monitor(), costs);
        PartWeights::Choice chosen =
            weights.choose(most, least_gain, place_of(trials_.all()[choice].settings));
        if (cold_part_) weigh_for_cold_items(weights, chosen);
        if (blend.weights.empty()) blend = chosen;
        return PartWeights(checked, forms, trials_.monitor()).metrics_of(chosen);
      });
      // Few users cannot tell the two apart, and they flatter the single model, whose options they chose.
      const bool is_undecided =
          paired_error(own, standing) > 0.02 * stage_->mean_of(standing) && !clearly_gains(standing, own);
      return clearly_gains(own, standing) || is_undecided ||
             (cold_part_ && stage_->mean_of(own) >= (1 - most_loss) * stage_->mean_of(standing));
    };
    const bool wins = wins_with(most_blended);
    // If more parts do harm, the best model still takes the one that tells new items apart.
    if (!wins && cold_part_) static_cast<void>(wins_with(1));
    const auto [recipes, parts] = blended(blend);
    if (recipes.size() < 2) return;
    const Index number = add_trial(blend_settings(), recipes, parts, {}, clock.seconds());
    result_.choices.push_back({trials_.all()[number].settings, stage_->mean_of(own)});
    if (!wins && !cold_part_) return;
    choice = number;
    standing = std::move(own);
  }

  [[nodiscard]] Settings blend_settings() const {
    return {{"model", models_.combiner().name}, {"family", name_of(options_.family)}};
  }

  /// The parts that have a weight.
  [[nodiscard]] DRREC_COLD std::pair<std::vector<PartRecipe>, std::vector<Form>> blended(
      const PartWeights::Choice& choice) const {
    std::pair<std::vector<PartRecipe>, std::vector<Form>> parts;
    for (std::size_t n = 0; n < choice.weights.size(); ++n) {
      if (choice.weights[n] == 0) continue;
      parts.first.push_back({recipes_[n].settings, recipes_[n].epochs, choice.weights[n], choice.floors[n]});
      parts.second.push_back(forms_[n]);
    }
    return parts;
  }

  /// Items with no event are too rare in validation data to earn a part its place, and yet something must
  /// tell them apart. So the part that goes by the table gets the weight that ranks those best, at almost no
  /// cost to the whole.
  DRREC_COLD void weigh_for_cold_items(const PartWeights& weights, PartWeights::Choice& blend) const {
    const Holdout cold = result_.validation.cold();
    const std::size_t part = cold_part_.value_or(0);
    const double least = (1 - most_loss) * blend.metric;
    if (blend.weights[part] == 0) blend.weights[part] = 0.01;
    PartWeights::Choice other = blend;
    double best = -1;
    for (const double weight : {blend.weights[part], 0.03, 0.1, 0.2, 0.4, 0.8, 1.6}) {
      if (best >= 0 && weight <= other.weights[part]) continue;
      other.weights[part] = weight;
      if (cold.ranked_users() == 0 || (best >= 0 && weights.metric_of(other) < least)) return;
      const auto [recipes, own] = blended(other);
      const Recommender model =
          trainer_.serve(combined(trainer_, blend_settings(), recipes, own, data_, data_.part()));
      const double metric = evaluate(model, cold, 20).ndcg;
      if (metric > best) blend = other;
      best = std::max(best, metric);
    }
  }

  /// The work of a typical query, counted and not timed, so that a seed fixes the choice. The unit is one
  /// item's score, which costs about as much as a sparse entry, or as 16 products of vectors' entries.
  [[nodiscard]] DRREC_COLD double query_cost(const Form& form) const {
    double cost = data_.part().events.cols() * (1 + 1.0 * form.dim() * form.vectors_per_query / 16);
    if (form.kind != FormKind::item_to_item) return cost;
    const Span<const Index> offsets = form.tensors.get<Index>("neighbours.offsets");
    const Csr& histories = result_.validation.queries().histories;
    for (const Index item : histories.columns())
      cost += 1.0 * (offsets[item + 1] - offsets[item]) / histories.rows();
    return cost;
  }

  DRREC_COLD Index add_trial(const Settings& settings, const std::vector<PartRecipe>& recipes,
                             const std::vector<Form>& forms, const Tensors& network, double seconds) {
    double training_seconds = network.all().empty() ? 0 : seconds;
    for (const PartRecipe& part : recipes) training_seconds += seconds_[place_of(part.settings)];
    trials_.add(combined(trainer_, settings, recipes, forms, data_, data_.part(), network), seconds,
                training_seconds);
    return static_cast<Index>(trials_.all().size()) - 1;
  }

  const Trainer& trainer_;
  const Descriptions& models_ = trainer_.models();
  const TrainingSet& data_;
  const AutoOptions& options_;
  Trials& trials_;
  AutoResult& result_;
  std::vector<PartRecipe> recipes_;  ///< The first `tuned_` are the models' best trials.
  std::vector<Form> forms_;          ///< Fitted without the validation data.
  std::vector<double> seconds_;      ///< What each took to fit.
  std::size_t tuned_ = 0;
  std::optional<std::size_t> cold_part_;
  std::optional<SecondStage> stage_;
  std::optional<Tensors> network_;
};

}  // namespace drrec::detail
