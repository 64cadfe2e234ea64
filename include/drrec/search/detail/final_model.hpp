#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/search/detail/trials.hpp"

namespace drrec::detail {

/// The end of a search: it blends the models' best trials, and trains the winner on the whole log.
class FinalModel {
 public:
  FinalModel(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, Trials& trials,
             AutoResult& result)
      : trainer_(trainer), data_(data), options_(options), trials_(trials), result_(result) {}

  DRREC_COLD void run() {
    const bool has_time = trials_.seconds() < options_.budget_seconds && !trials_.interrupted();
    if (may_blend(options_) && std::ssize(trials_.all()) < options_.most_trials && has_time) try_a_blend();
    describe_finalists();
    const Trial& winner = trials_.all()[result_.winner];
    if (winner.settings["model"] != blend_name)
      parts_ = {{&trials_.best().at(winner.settings["model"].text()), 1}};
    keep_vectors();
    result_.validated = result_.model =
        assembled(data_.part(), [](const Part& part) { return &part.best->model; });
    result_.whole = !data_.holds_out();
    for (const Part& part : parts_)
      result_.epochs = std::max(result_.epochs, trials_.all()[part.best->trial].best_epoch);
    if (options_.with_baseline && result_.whole) result_.simple_model = result_.validated_simple;
    if (options_.with_baseline) result_.baseline_model = result_.validated_baseline;
    if (data_.holds_out()) refit();
    const NamedValues metric{
        {sentence(trials_.monitor().watch == Watch::ndcg ? "ndcg@" : "recall@", trials_.monitor().k),
         winner.figure.value_or(0)}};
    result_.model.validation = result_.validated.validation = metric;
  }

 private:
  struct Part {
    const Trials::Best* best;
    double weight, floor = BlendPart{}.floor;
    Index epochs = 0;  ///< Those of the last training, once it is done.
  };

  /// A part must gain this share to be worth its time in every query.
  static constexpr double least_gain = 0.005;
  static constexpr Index most_parts = 3;

  DRREC_COLD void try_a_blend() {
    const Stopwatch clock;
    std::vector<const Trials::Best*> candidates;
    for (const auto& [name, best] : trials_.best()) {
      if (trials_.may_win(trials_.all()[best.trial].settings)) candidates.push_back(&best);
    }
    if (candidates.size() < 2) return;
    BlendWeights weights(result_.validation, trials_.monitor());
    for (const Trials::Best* best : candidates)
      weights.add(trainer_.serve(best->model), best->model.dim() > 0, query_cost(best->model));
    const BlendWeights::Choice choice = weights.choose(most_parts, least_gain);
    double training_seconds = 0;
    for (std::size_t n = 0; n < candidates.size(); ++n) {
      if (choice.weights[n] == 0) continue;
      parts_.push_back({candidates[n], choice.weights[n], choice.floors[n]});
      training_seconds += trials_.all()[candidates[n]->trial].training_seconds;
    }
    if (parts_.size() < 2) return;
    trials_.add(assembled(data_.part(), [](const Part& part) { return &part.best->model; }), clock.seconds(),
                training_seconds);
  }

  /// The work of a typical query, counted and not timed, so that a seed fixes the blend. The unit is one
  /// item's score, which costs about as much as a sparse entry, or as 16 products of vectors' entries.
  [[nodiscard]] DRREC_COLD double query_cost(const TrainedModel& model) const {
    const Form form = model.form();
    double cost = model.items() * (1 + 1.0 * model.dim() * form.vectors_per_query / 16);
    if (form.kind != FormKind::item_to_item) return cost;
    const Span<const Index> offsets = form.tensors.get<Index>("neighbours.offsets");
    const Csr& histories = result_.validation.queries().histories;
    for (const Index item : histories.columns())
      cost += 1.0 * (offsets[item + 1] - offsets[item]) / histories.rows();
    return cost;
  }

  /// The file always has vectors to export, even if they play no part in ranking.
  DRREC_COLD void keep_vectors() {
    if (std::ranges::any_of(parts_, [](const Part& part) { return part.best->model.dim() > 0; })) return;
    const Trials::Best* chosen = nullptr;
    for (const auto& [name, best] : trials_.best()) {
      if (name == blend_name || best.model.dim() == 0) continue;
      if (chosen == nullptr || trials_.all()[best.trial].figure > trials_.all()[chosen->trial].figure)
        chosen = &best;
    }
    if (chosen != nullptr) parts_.push_back({chosen, 0});
  }

  template <std::invocable<const Part&> ModelOf>
  TrainedModel assembled(const TrainingSet::Stage& stage, const ModelOf& model_of) const {
    if (parts_.size() == 1) return *model_of(parts_.front());
    std::vector<PartRecipe> recipes;
    std::vector<const TrainedModel*> models;
    for (const Part& part : parts_) {
      const Trial& trial = trials_.all()[part.best->trial];
      const Index epochs = part.epochs > 0 ? part.epochs : trial.best_epoch;
      recipes.push_back(
          {trial.settings, epochs > 0 ? std::optional(epochs) : std::nullopt, part.weight, part.floor});
      models.push_back(model_of(part));
    }
    return blend_of(recipes, models, trainer_.models(), data_, stage);
  }

  DRREC_COLD void describe_finalists() {
    const Trials::Best* simple = &trials_.best().at(popularity_name);
    for (const auto& [name, best] : trials_.best()) {
      result_.finalists.push_back({best.trial, query_seconds(best.model), stored_bytes(best.model)});
      if (name != blend_name && !trainer_.models()[name].has_epochs &&
          trials_.all()[best.trial].figure > trials_.all()[simple->trial].figure)
        simple = &best;
    }
    std::ranges::stable_sort(result_.finalists, std::greater(),
                             [&](const Finalist& one) { return trials_.all()[one.trial].figure; });
    // Of two that tie, the winner is the one to name.
    if (const Settings& won = trials_.all()[result_.winner].settings;
        won["model"] != blend_name && !trainer_.models().of(won).has_epochs)
      simple = &trials_.best().at(won["model"].text());
    result_.simple = simple->trial;
    result_.validated_simple = simple->model;
  }

  /// The median, over some validation users who are asked for one at a time.
  [[nodiscard]] DRREC_COLD double query_seconds(const TrainedModel& model) const {
    const Server server = trainer_.serve(model);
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

  /// The size of its file, but for the header.
  DRREC_COLD static Size stored_bytes(const TrainedModel& model) {
    Size bytes =
        8 * std::ssize(model.events.times) + 4 * std::ssize(model.events.weights) + 4 * Size{model.items()};
    for (const Csr* rows : {&model.histories, &model.also_seen, &model.events.items, &model.disliked})
      bytes += 4 * (Size{rows->rows()} + rows->entries());
    for (const IdMap* ids : {&model.ids.users, &model.ids.items}) {
      for (Index n = 0; n < ids->size(); ++n) bytes += 8 + std::ssize(ids->id(n));
    }
    const Form form = model.form();
    for (const Tensor& tensor : form.tensors.all()) bytes += std::ssize(tensor.bytes);
    for (const BlendPart& part : form.parts) {
      for (const Tensor& tensor : part.form->tensors.all()) bytes += std::ssize(tensor.bytes);
    }
    return bytes;
  }

  /// A trial's model on all events, or null if it was stopped before it had `enough` of its epochs.
  DRREC_COLD const TrainResult* on_whole_log(Index number, double enough) {
    const Trial& trial = trials_.all()[number];
    const auto stopped = [&] {
      return trials_.interrupted() ||
             (trial.best_epoch > 0 && trials_.seconds() >= 1.05 * options_.budget_seconds);
    };
    const auto on_progress = [&](double done) {
      if (options_.on_progress) options_.on_progress("the last training", done);
      require<Interrupted>(!stopped(), "the last training was stopped");
    };
    if (trials_.interrupted()) return nullptr;
    try {
      if (!refitted_.contains(number)) {
        refitted_.emplace(number, train_model(trainer_, trial.settings["model"].text(), data_,
                                              {.settings = trial.settings,
                                               .epochs = std::max(trial.best_epoch, 1),
                                               .eval_every = FitOptions{}.eval_every,
                                               .stages = TrainOptions::Stages::whole_only,
                                               .interrupted = stopped,
                                               .on_progress = on_progress}));
      }
    } catch (const Interrupted&) {
      return nullptr;
    }
    const TrainResult& trained = refitted_.at(number);
    const FitResult fit = trained.fit.value_or(FitResult{});
    const bool far_enough = fit.stop == StopReason::callback && fit.epochs() >= enough * trial.best_epoch &&
                            !trials_.interrupted();
    return fit.stop == StopReason::epochs || far_enough ? &trained : nullptr;
  }

  /// Past the budget, a part that has had most of its epochs is kept as it is. Otherwise the validated model
  /// stays.
  DRREC_COLD void refit() {
    Index epochs = 0;
    for (Part& part : parts_) {
      const TrainResult* trained = on_whole_log(part.best->trial, part.weight > 0 ? 0.8 : 0);
      if (trained == nullptr) {
        if (options_.with_baseline) result_.simple_model = result_.validated_simple;
        return;
      }
      part.epochs = trained->fit ? trained->fit->epochs() : 0;
      epochs = std::max(epochs, part.epochs);
    }
    result_.model =
        assembled(data_.whole(), [&](const Part& part) { return &refitted_.at(part.best->trial).model; });
    result_.cut_short = epochs < result_.epochs;
    result_.epochs = epochs;
    result_.whole = true;
    result_.baseline_model.reset();
    if (!options_.with_baseline) return;
    if (const TrainResult* simple = on_whole_log(result_.simple, 1)) result_.simple_model = simple->model;
    if (const TrainResult* baseline = on_whole_log(AutoResult::baseline, 1))
      result_.baseline_model = baseline->model;
  }

  const Trainer& trainer_;
  const TrainingSet& data_;
  const AutoOptions& options_;
  Trials& trials_;
  AutoResult& result_;
  std::vector<Part> parts_;
  std::map<Index, TrainResult> refitted_;
};

}  // namespace drrec::detail
