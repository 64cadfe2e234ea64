#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "drrec/eval/comparison.hpp"
#include "drrec/train/detail/window_lists.hpp"
#include "drrec/train/train_options.hpp"

namespace drrec::detail {

/// The model that is made of parts that were each fitted on `stage`. `settings` are the combination's own,
/// and their parts are replaced by the complete recipes.
DRREC_COLD inline TrainedModel combined(const Trainer& trainer, Settings settings,
                                        const std::vector<PartRecipe>& recipes,
                                        const std::vector<Form>& forms, const TrainingSet& data,
                                        const TrainingSet::Stage& stage, const Tensors& network = {}) {
  TrainingData training = data.training_data(stage);
  training.network = network;
  for (std::size_t n = 0; n < recipes.size(); ++n)
    training.parts.push_back({recipes[n].settings, std::make_shared<Form>(forms[n]),
                              recipes[n].weight.value_or(1), recipes[n].floor});
  settings.update(trainer.models().of(settings).of_parts(trainer.models(), recipes));
  return data.freeze(stage, settings, trainer.fit({settings, training}).form);
}

/// Collects the candidates of a combination's parts in held-out windows, and learns a ranker's network from
/// them. Window 0 is the training set's own held-out data, and each further one is held out of the events
/// before the last by the same rule. docs/ranker.md has the method.
class SecondStage {
 public:
  /// One of the functions that validation chooses among. Its network was fitted without the first fold.
  struct Variant {
    Settings settings;
    Tensors network;
    std::vector<double> metrics;  ///< For each list of the check.
  };

  /// The lists that a choice is fitted on, those that it is checked on, or both.
  enum class Use { fit, check, all };

  /// `forms` are those of the parts on `data.part()`. `progress` is called now and then, and may throw.
  DRREC_COLD SecondStage(const Trainer& trainer, Settings settings, std::vector<PartRecipe> parts,
                         const std::vector<Form>& forms, const TrainingSet& data, bool keep_seen,
                         std::function<void(double)> progress)
      : trainer_(trainer),
        settings_(std::move(settings)),
        parts_(std::move(parts)),
        data_(data),
        keep_seen_(keep_seen),
        progress_(std::move(progress)),
        inputs_{static_cast<Index>(settings_.number_or("candidates", 2 * monitor_.k)),
                {settings_.number_or("period", 0), usual_types(data.whole())}} {
    collect(data, 2 * most_users, forms);
  }

  /// Fits the parts before one more window. False if the log has no more.
  DRREC_COLD bool add_window() {
    std::unique_ptr<TrainingSet> window = (earlier_.empty() ? data_ : *earlier_.back()).earlier();
    if (!window) return false;
    std::vector<Form> forms;
    forms.reserve(parts_.size());
    for (const PartRecipe& part : parts_) {
      FitJob job{part.settings,
                 window->training_data(window->part()),
                 {.epochs = part.epochs.value_or(1), .on_progress = progress_}};
      job.data.progress = progress_;
      Fitted fitted = trainer_.fit(job);
      require<Interrupted>(!fitted.result || fitted.result->stop != StopReason::callback,
                           "interrupted before the ranker was fitted");
      if (fitted.result && fitted.result->best_epoch == 0) return false;
      forms.push_back(std::move(fitted.form));
    }

    earlier_.push_back(std::move(window));
    collect(*earlier_.back(), most_users, forms);
    return true;
  }

  [[nodiscard]] Index windows() const { return static_cast<Index>(earlier_.size()) + 1; }

  /// Usually the latest window is the check, or of a single window every other user. With few lists, a third
  /// of the windows or of the users is the check in turn, which tells smaller gains from noise.
  [[nodiscard]] Index folds() const { return lists_.size() >= 1500 ? 1 : (windows() == 2 ? 2 : 3); }

  /// The first fold has the users of the latest window whose row is a multiple of this.
  [[nodiscard]] Index user_step() const { return windows() == 1 ? std::max(folds(), 2) : 1; }

  [[nodiscard]] RankingExamples examples(Use use, Index fold = 0) const {
    RankingExamples some{inputs_.features(std::ssize(parts_))};
    for (const RankingExamples::List& list : lists_) {
      if (use == Use::all || (fold_of(list) == fold) == (use == Use::check)) some.lists.push_back(&list);
    }
    return some;
  }

  /// Joins the folds' metrics. metrics_of(lists to fit on, lists to check on) gives one for each of the
  /// latter.
  [[nodiscard]] DRREC_COLD std::vector<double> check(
      const std::function<std::vector<double>(const RankingExamples&, const RankingExamples&)>& metrics_of)
      const {
    std::vector<double> all;
    for (Index fold = 0; fold < folds(); ++fold) {
      const RankingExamples fitted = examples(Use::fit, fold), checked = examples(Use::check, fold);
      const std::vector<double> own = metrics_of(fitted.lists.empty() ? checked : fitted, checked);
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }

  /// The mean over the users of the check.
  [[nodiscard]] double mean_of(const std::vector<double>& metrics) const {
    const double users = folds() > 1 ? std::accumulate(users_.begin(), users_.end(), 0.0)
                                     : users_[0] / (windows() > 1 ? 1.0 : 2.0);
    return std::accumulate(metrics.begin(), metrics.end(), 0.0) / std::max(users, 1.0);
  }

  /// Appends each variant to `all` as it is fitted, the simplest first.
  DRREC_COLD void fit_variants(std::vector<Variant>& all) const {
    require(!lists_.empty(),
            "no held-out event is among the ranker's candidates, so it can learn nothing; give a longer log");
    Settings settings = settings_;
    settings.set("windows", windows());
    for (const Settings& own : trainer_.models().of(settings).variants(settings)) {
      Variant variant{own, {}, {}};
      variant.metrics = check([&](const RankingExamples& fitted, const RankingExamples& checked) {
        const Tensors network = fit(own, fitted);
        if (variant.network.all().empty()) variant.network = network;
        return metrics_under(network, checked, monitor_);
      });
      all.push_back(std::move(variant));
      // Other users of the same period or group would not show that a network has learned its quirks.
      if (has_one_period_or_group()) break;
    }
  }

  /// The last that clearly gains over the choice among those before it.
  [[nodiscard]] static const Variant& chosen(const std::vector<Variant>& variants) {
    const Variant* best = variants.data();
    for (const Variant& one : variants) best = clearly_gains(one.metrics, best->metrics) ? &one : best;
    return *best;
  }

  /// The variant's network, fitted on all windows.
  [[nodiscard]] DRREC_COLD Tensors final_network(const Variant& variant) const {
    Tensors network = fit(variant.settings, examples(Use::all));
    network.add("network.reliance", reliance(variant));
    return network;
  }

 private:
  static constexpr Index most_users = 6000;
  static constexpr std::size_t most_types = 8;

  /// The target, and the most frequent of the others.
  DRREC_COLD static std::vector<std::string> usual_types(const TrainingSet::Stage& stage) {
    std::map<std::string, Size> counts;
    for (const EventTypes* types : {&stage.timed.types, &stage.declined.types}) {
      std::vector<Size> own(types->names.size());
      for (const Index type : types->of_event) ++own[type];
      for (Index type = 0; type < std::ssize(own); ++type) {
        if (own[type] > 0)
          counts[types->names[type]] += type == types->target ? std::numeric_limits<Index>::max() : own[type];
      }
    }
    std::vector<std::string> names;
    names.reserve(counts.size());
    for (const auto& entry : counts) names.push_back(entry.first);
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return counts[name]; });
    names.resize(std::min(names.size(), most_types));
    return names;
  }

  void collect(const TrainingSet& window, Index most, const std::vector<Form>& forms) {
    const Holdout holdout = window.holdout(window.part(), keep_seen_, most);
    const Recommender model = trainer_.serve(
        combined(trainer_, settings_, parts_, forms, window, window.part(), inputs_.tensors()));
    collect_lists(model, holdout, windows() - 1, lists_, progress_);
    users_.push_back(holdout.queries().size());
  }

  [[nodiscard]] bool has_one_period_or_group() const {
    if (windows() > 1) return false;
    const LogFacts log = data_.facts(keep_seen_);
    return log.ages || log.of_one_group;
  }

  [[nodiscard]] Index fold_of(const RankingExamples::List& list) const {
    if (windows() == 1) return list.user % user_step();
    return folds() > 1 ? list.window % folds() : list.window;
  }

  [[nodiscard]] DRREC_COLD Tensors fit(const Settings& settings, const RankingExamples& examples) const {
    TrainingData training = data_.training_data(data_.part());
    training.progress = progress_;
    training.network = inputs_.tensors();
    training.examples = &examples;
    return trainer_.fit({settings, training}).form.tensors;
  }

  /// For each part, and then each group of features, the share of the metric that is lost if it is held at
  /// its mean.
  [[nodiscard]] DRREC_COLD std::vector<float> reliance(const Variant& variant) const {
    constexpr std::size_t most_lists = 1000;
    RankingExamples checked = examples(Use::check);
    const std::size_t stride = checked.lists.size() / most_lists + 1;
    std::erase_if(checked.lists,
                  [stride, n = std::size_t{0}](const auto* /*list*/) mutable { return n++ % stride > 0; });
    std::vector<double> means(checked.features);
    double count = 0;
    for (const RankingExamples::List* list : checked.lists) {
      for (Index c = 0; c < checked.size_of(*list); ++c, ++count) {
        for (Index f = 0; f < checked.features; ++f)
          means[f] += list->features[Size{c} * checked.features + f];
      }
    }
    const auto total = [&](const std::vector<float>& held) {
      const std::vector<double> each_user = metrics_under(variant.network, checked, monitor_, held);
      return std::accumulate(each_user.begin(), each_user.end(), 0.0);
    };
    std::vector<std::string> groups = Evidence::names(inputs_.layout);
    for (std::size_t part = parts_.size(); part-- > 0;)
      groups.insert(groups.begin(), part_features, std::to_string(part));
    const double whole = total({});
    std::vector<float> losses;
    for (Index f = 0; f < checked.features;) {
      std::vector<float> held(checked.features, std::numeric_limits<float>::quiet_NaN());
      for (const std::string& group = groups[f]; f < checked.features && groups[f] == group; ++f)
        held[f] = static_cast<float>(means[f] / std::max(count, 1.0) / RankingExamples::steps);
      losses.push_back(whole > 0 ? static_cast<float>(1 - total(held) / whole) : 0);
    }
    return losses;
  }

  const Trainer& trainer_;
  Settings settings_;
  std::vector<PartRecipe> parts_;
  const TrainingSet& data_;
  bool keep_seen_;
  std::function<void(double)> progress_;
  FitOptions monitor_ = fit_defaults(data_);
  NetworkInputs inputs_;
  std::vector<Index> users_;  ///< How many each window has ranked.
  std::vector<std::unique_ptr<TrainingSet>> earlier_;
  std::deque<RankingExamples::List> lists_;
};

}  // namespace drrec::detail
