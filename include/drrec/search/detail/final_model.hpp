#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/search/detail/trials.hpp"

namespace drrec::detail {

/// The end of a search: it combines the models' best trials, and trains the winner on the whole log.
class FinalModel {
 public:
  FinalModel(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, Trials& trials,
             AutoResult& result)
      : trainer_(trainer), data_(data), options_(options), trials_(trials), result_(result) {}

  DRREC_COLD void run() {
    const bool has_time = trials_.seconds() < options_.budget_seconds && !trials_.interrupted();
    if (may_combine(trainer_.models(), options_) && std::ssize(trials_.all()) < options_.most_trials &&
        has_time)
      try_a_combination();
    describe_finalists();
    const Trial& winner = trials_.all()[result_.winner];
    result_.validated = result_.model = trials_.model_of(result_.winner);
    result_.whole = !data_.holds_out();
    result_.epochs = winner.best_epoch;
    for (const PartRecipe& part : trainer_.models().parts(winner.settings))
      result_.epochs = std::max(result_.epochs, part.epochs.value_or(0));
    if (options_.with_baseline) {
      result_.simple_model = result_.validated_simple;
      result_.baseline_model = result_.validated_baseline;
    }
    if (data_.holds_out()) refit();
    const NamedValues metric{
        {sentence(trials_.monitor().watch == Watch::ndcg ? "ndcg@" : "recall@", trials_.monitor().k),
         winner.figure.value_or(0)}};
    result_.model.validation = result_.validated.validation = metric;
  }

 private:
  /// A part must gain this share to be worth its time in every query.
  static constexpr double least_gain = 0.005;
  /// The share of the metric that may be given up for items with no event.
  static constexpr double most_loss = 0.01;
  static constexpr Index most_chosen = 3;

  DRREC_COLD void try_a_combination() {
    const Stopwatch clock;
    std::vector<const Trials::Best*> candidates;
    for (const auto& [name, best] : trials_.best()) {
      if (trials_.may_win(trials_.all()[best.trial].settings)) candidates.push_back(&best);
    }
    if (candidates.size() < 2) return;
    const std::optional<Trials::Best> for_cold = part_for_cold_items(candidates);
    if (for_cold) {
      std::erase_if(candidates, [&](const Trials::Best* best) {
        return best->model.settings() == for_cold->model.settings();
      });
      candidates.push_back(&*for_cold);
    }
    PartWeights weights(result_.validation, trials_.monitor());
    for (const Trials::Best* best : candidates)
      weights.add(trainer_.serve(best->model), query_cost(best->model));
    PartWeights::Choice choice = weights.choose(most_chosen, least_gain);
    if (for_cold) weigh_for_cold_items(candidates, weights, choice);
    if (std::ranges::count(choice.weights, 0) + 2 > std::ssize(candidates)) return;
    double training_seconds = 0;
    for (std::size_t n = 0; n < candidates.size(); ++n)
      training_seconds += choice.weights[n] > 0 ? trials_.all()[candidates[n]->trial].training_seconds : 0;
    trials_.add(blended(candidates, choice), clock.seconds(), training_seconds);
    const Trial& winner = trials_.all()[result_.winner];
    if (for_cold && trials_.all().back().figure >= (1 - most_loss) * winner.figure.value_or(0))
      result_.winner = static_cast<Index>(trials_.all().size()) - 1;
  }

  [[nodiscard]] DRREC_COLD TrainedModel blended(const std::vector<const Trials::Best*>& candidates,
                                                const PartWeights::Choice& choice) const {
    std::vector<PartRecipe> recipes;
    std::vector<Form> forms;
    for (std::size_t n = 0; n < candidates.size(); ++n) {
      if (choice.weights[n] == 0) continue;
      const Trial& trial = trials_.all()[candidates[n]->trial];
      recipes.push_back({candidates[n]->model.settings(),
                         trial.best_epoch > 0 ? std::optional(trial.best_epoch) : std::nullopt,
                         choice.weights[n], choice.floors[n]});
      forms.push_back(candidates[n]->model.form());
    }
    return combined(trainer_, trainer_.models().combiner(), recipes, forms, data_, data_.part());
  }

  /// If some items have no event, the model that goes by the table alone, as its defaults serve it. Tuning
  /// for all items may have made it favour popular ones so much that it no longer tells the others apart.
  [[nodiscard]] DRREC_COLD std::optional<Trials::Best> part_for_cold_items(
      const std::vector<const Trials::Best*>& candidates) const {
    if (std::ranges::count(result_.validation.item_counts(), 0) == 0) return std::nullopt;
    for (const Trials::Best* best : candidates) {
      const Description& model = trainer_.models().of(best->model.settings());
      if (!model.needs_items) continue;
      Trials::Best untuned = *best;
      const Settings usual = start_of(trainer_.models(), options_, model.name);
      for (const Option& option : model.options) {
        if (option.serving_step != nullptr) untuned.model.set_option(option.name, usual[option.name]);
      }
      return untuned;
    }
    return std::nullopt;
  }

  /// Items with no event are too rare in validation data to earn a part its place, and yet something must
  /// tell them apart. So the last candidate gets the weight that ranks those best, at almost no cost to the
  /// whole.
  DRREC_COLD void weigh_for_cold_items(const std::vector<const Trials::Best*>& candidates,
                                       const PartWeights& weights, PartWeights::Choice& choice) const {
    const std::size_t part = candidates.size() - 1;
    const Holdout cold = result_.validation.cold();
    const double least = (1 - most_loss) * choice.metric;
    PartWeights::Choice other = choice;
    double best = -1;
    for (const double weight : {choice.weights[part], 0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6}) {
      if (weight == 0 || (best >= 0 && weight <= other.weights[part])) continue;
      other.weights[part] = weight;
      if (best >= 0 && (cold.ranked_users() == 0 || weights.metric_of(other) < least)) return;
      const Recommender model = trainer_.serve(blended(candidates, other));
      const double metric = cold.ranked_users() == 0 ? 0 : evaluate(model, cold, 20).ndcg;
      if (metric > best) choice = other;
      best = std::max(best, metric);
    }
  }

  /// The work of a typical query, counted and not timed, so that a seed fixes the choice. The unit is one
  /// item's score, which costs about as much as a sparse entry, or as 16 products of vectors' entries.
  [[nodiscard]] DRREC_COLD double query_cost(const TrainedModel& model) const {
    const Form& form = model.form();
    double cost = model.items() * (1 + 1.0 * model.dim() * form.vectors_per_query / 16);
    if (form.kind != FormKind::item_to_item) return cost;
    const Span<const Index> offsets = form.tensors.get<Index>("neighbours.offsets");
    const Csr& histories = result_.validation.queries().histories;
    for (const Index item : histories.columns())
      cost += 1.0 * (offsets[item + 1] - offsets[item]) / histories.rows();
    return cost;
  }

  DRREC_COLD void describe_finalists() {
    const auto is_simple = [&](Index trial) {
      const Description& model = trainer_.models().of(trials_.all()[trial].settings);
      return !model.has_epochs && model.parts == nullptr;
    };
    Index& simple = result_.simple = trials_.best().at(trainer_.models().reference().name).trial;
    for (const auto& [name, best] : trials_.best()) {
      result_.finalists.push_back({best.trial, query_seconds(best.model), stored_bytes(best.model)});
      if (is_simple(best.trial) && trials_.all()[best.trial].figure > trials_.all()[simple].figure)
        simple = best.trial;
    }
    std::ranges::stable_sort(result_.finalists, std::greater(),
                             [&](const Finalist& one) { return trials_.all()[one.trial].figure; });
    // If the winner is a simple model, it also counts as the best simple one, even if another ties with it.
    if (is_simple(result_.winner)) simple = result_.winner;
    result_.validated_simple = trials_.model_of(simple);
  }

  /// The median, over some validation users who are asked for one at a time.
  [[nodiscard]] DRREC_COLD double query_seconds(const TrainedModel& model) const {
    const Recommender server = trainer_.serve(model);
    const Queries& queries = result_.validation.queries();
    std::vector<double> times;
    for (Index q = 0; q < queries.size(); q += 1 + queries.size() / 100) {
      const Queries one = queries.slice(q, 1);
      const Stopwatch clock;
      static_cast<void>(server.recommend(one, trials_.monitor().k));
      times.push_back(clock.seconds());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  /// The size of its file, without the header.
  DRREC_COLD static Size stored_bytes(const TrainedModel& model) {
    Size bytes =
        8 * std::ssize(model.events.times) + 4 * std::ssize(model.events.weights) + 4 * Size{model.items()};
    for (const Csr* rows : {&model.histories, &model.also_seen, &model.events.items, &model.disliked})
      bytes += 4 * (Size{rows->rows()} + rows->entries());
    for (const IdMap* ids : {&model.ids.users, &model.ids.items}) {
      for (Index n = 0; n < ids->size(); ++n) bytes += 8 + std::ssize(ids->id(n));
    }
    for (const ItemColumn& column : model.table ? model.table->columns() : std::vector<ItemColumn>()) {
      for (const std::string& cell : column.cells) bytes += 8 + std::ssize(cell);
    }
    for (const FormPart& part : parts_of(model.settings(), model.form())) {
      for (const Tensor& tensor : part.form->tensors.all()) bytes += std::ssize(tensor.bytes);
    }
    return bytes;
  }

  /// A trial's model on all events, or nothing if it or one of its parts was stopped before it had `enough`
  /// of its epochs. Past the budget, only a model with no epochs goes on.
  DRREC_COLD std::optional<TrainedModel> on_whole_log(Index number, double enough) {
    const Trial& trial = trials_.all()[number];
    Index planned = 0;  // The epochs of the fit that is running, if one is.
    epochs_ = 0;
    const auto goes_on = [&] {
      return !trials_.interrupted() && (planned == 0 || trials_.seconds() < 1.05 * options_.budget_seconds);
    };
    const auto on_progress = [&](double done) {
      if (options_.on_progress) options_.on_progress("the last training", done);
      require<Interrupted>(goes_on(), "the last training was stopped");
    };
    const auto on_finish = [&](const FitResult& fit) {
      require<Interrupted>(
          fit.stop == StopReason::epochs || (fit.stop == StopReason::callback &&
                                             fit.epochs() >= enough * planned && !trials_.interrupted()),
          "the last training was stopped");
      planned = 0;
      epochs_ = std::max(epochs_, fit.epochs());
    };
    if (trials_.interrupted()) return std::nullopt;
    try {
      return train_model(trainer_, trial.settings["model"].text(), data_,
                         {.settings = trial.settings,
                          .epochs = std::max(trial.best_epoch, 1),
                          .eval_every = FitOptions{}.eval_every,
                          .stages = TrainOptions::Stages::whole_only,
                          .hooks = {[&](const FitOptions& fit) { planned = fit.epochs; },
                                    [&](const EpochReport& /*report*/) { return goes_on(); }, on_finish},
                          .on_progress = on_progress})
          .model;
    } catch (const Interrupted&) {
      return std::nullopt;
    }
  }

  /// The same for a model that the winner is compared with. It may be the winner, or one of its parts.
  DRREC_COLD std::optional<TrainedModel> rival_on_whole_log(Index number) {
    for (const FormPart& part : parts_of(result_.model.settings(), result_.model.form())) {
      if (part.settings == trials_.all()[number].settings)
        return data_.freeze(data_.whole(), part.settings, *part.form);
    }
    return on_whole_log(number, 1);
  }

  /// Past the budget, a model that has had most of its epochs is kept as it is. Otherwise the validated one
  /// stays.
  DRREC_COLD void refit() {
    std::optional<TrainedModel> whole = on_whole_log(result_.winner, 0.8);
    if (!whole) return;
    result_.model = std::move(*whole);
    result_.cut_short = epochs_ < result_.epochs;
    result_.epochs = epochs_;
    result_.whole = true;
    if (!options_.with_baseline) return;
    result_.simple_model = rival_on_whole_log(result_.simple);
    result_.baseline_model = rival_on_whole_log(AutoResult::baseline);
  }

  const Trainer& trainer_;
  const TrainingSet& data_;
  const AutoOptions& options_;
  Trials& trials_;
  AutoResult& result_;
  Index epochs_ = 0;  ///< The most of any fit in the latest `on_whole_log`.
};

}  // namespace drrec::detail
