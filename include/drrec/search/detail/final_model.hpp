#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/core/detail/narrow_tensors.hpp"
#include "drrec/search/detail/combinations.hpp"

namespace drrec::detail {

/// The end of a search: it combines the models' best trials, and trains the winner on the whole log.
class FinalModel {
 public:
  FinalModel(const Trainer& trainer, const TrainingSet& data, const AutoOptions& options, Trials& trials,
             AutoResult& result)
      : trainer_(trainer), data_(data), options_(options), trials_(trials), result_(result) {}

  DRREC_COLD void run() {
    trials_.shrink_best();
    const bool has_time = trials_.seconds() < options_.budget_seconds && !trials_.interrupted();
    if (has_time && (may_combine(trainer_.models(), options_) || may_rank(trainer_.models(), options_))) {
      Combinations combinations(trainer_, data_, options_, trials_, result_);
      combinations.run();
      network_ = combinations.network();
    }
    describe_finalists();
    const Trial& winner = trials_.all()[result_.winner];
    result_.validated = result_.model = trials_.model_of(result_.winner);
    if (network_) {
      Form form = result_.model.form();
      form.tensors = *network_;
      result_.model = data_.freeze(data_.part(), winner.settings, form);
    }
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
    Size bytes = 8 * std::ssize(model.events.times) + 4 * std::ssize(model.events.weights) +
                 4 * std::ssize(model.events.types.of_event) + 4 * Size{model.items()};
    for (const Csr* rows : {&model.histories, &model.also_seen, &model.events.items, &model.disliked})
      bytes += 4 * (Size{rows->rows()} + rows->entries());
    for (const IdMap* ids : {&model.ids.users, &model.ids.items}) {
      for (Index n = 0; n < ids->size(); ++n) bytes += 8 + std::ssize(ids->id(n));
    }
    for (std::size_t c = 0; model.table && c < model.table->columns().size(); ++c) {
      for (const std::string& cell : model.table->columns()[c].cells) bytes += 8 + std::ssize(cell);
    }
    for (const FormPart& part : parts_of(model.settings(), model.form())) {
      for (const Tensor& tensor : part.form->tensors.all())
        bytes += std::ssize(tensor.bytes) / (has_16_bits(part.settings) && fits_16_bits(tensor) ? 2 : 1);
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
                          .on_progress = on_progress,
                          .network = network_ && number == result_.winner ? &*network_ : nullptr})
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
  std::optional<Tensors> network_;
  Index epochs_ = 0;  ///< The most of any fit in the latest `on_whole_log`.
};

}  // namespace drrec::detail
