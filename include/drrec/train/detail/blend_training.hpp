#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "drrec/train/detail/blend_weights.hpp"
#include "drrec/train/detail/training.hpp"

namespace drrec::detail {

inline bool is_complete(const std::vector<PartRecipe>& parts, const Descriptions& models) {
  return std::all_of(parts.begin(), parts.end(), [&](const PartRecipe& part) {
    return part.weight && (part.epochs || !models.of(part.settings).has_epochs);
  });
}

/// The blend of models that were each trained on `stage`, by their recipes.
DRREC_COLD inline TrainedModel blend_of(const std::vector<PartRecipe>& recipes,
                                        const std::vector<const TrainedModel*>& parts,
                                        const Descriptions& models, const TrainingSet& data,
                                        const TrainingSet::Stage& stage) {
  Form form{FormKind::blend};
  for (std::size_t n = 0; n < parts.size(); ++n) {
    // Only the first part with vectors is copied into the blend's arrays, so any other must own its tensors.
    Form own = parts[n]->form();
    if (form.vector_part() != no_index) own.tensors.own_all();
    form.parts.push_back({parts[n]->settings(), std::make_shared<Form>(std::move(own)),
                          recipes[n].weight.value_or(1), recipes[n].floor});
  }
  return data.freeze(stage, blend_settings(recipes, models, data.options().family), form);
}

/// One call of `train_model` for a blend. Validation data chooses whatever its recipe leaves open.
class BlendTraining {
 public:
  BlendTraining(const Trainer& trainer, const TrainingSet& data, const TrainOptions& options)
      : trainer_(trainer), data_(data), options_(options) {
    const Settings settings = trainer.models().resolve(blend_name, options.settings).settings;
    recipes_ = parts_in(settings["parts"].text(), trainer.models(), general_settings(data.options()));
    require<OptionError>(options.checkpoint == nullptr, "a blend cannot keep a `checkpoint`");
    require<OptionError>(
        is_complete(recipes_, trainer.models()) ||
            (data.validation() != nullptr && options.stages != Stages::whole_only),
        "without validation data, `parts` needs a weight for each model, and epochs for each "
        "that has them");
  }

  DRREC_COLD TrainResult run() {
    if (options_.stages == Stages::whole_only) return fit_once(Stages::whole_only);
    TrainResult first = fit_once(Stages::part_only);
    if (!data_.holds_out() || options_.stages == Stages::part_only) return first;
    TrainResult second = fit_once(Stages::whole_only);
    second.model.validation = first.model.validation;
    second.validation = std::move(first.validation);
    return second;
  }

 private:
  using Stages = TrainOptions::Stages;

  DRREC_COLD TrainResult fit_part(PartRecipe& recipe, Stages stage) const {
    TrainOptions own = options_;
    own.settings = recipe.settings;
    own.k.clear();
    own.stages = stage;
    // With a given number of epochs, only the last is evaluated, so that is the one kept.
    if (recipe.epochs) own.epochs = own.eval_every = recipe.epochs;
    TrainResult result = Training(trainer_, recipe.settings["model"].text(), data_, own).run();
    if (!result.fit) return result;
    require<Interrupted>(result.fit->stop != StopReason::callback, "interrupted before the blend was fitted");
    require(result.fit->best_epoch > 0, "a part of the blend diverged at once; lower its lr");
    recipe.epochs = result.fit->best_epoch;
    return result;
  }

  DRREC_COLD void choose_weights(const std::vector<const TrainedModel*>& parts) {
    const auto has_weight = [](const PartRecipe& part) { return part.weight.has_value(); };
    if (std::all_of(recipes_.begin(), recipes_.end(), has_weight)) return;
    require<OptionError>(std::none_of(recipes_.begin(), recipes_.end(), has_weight),
                         "`parts` needs a weight for every model, or for none");
    data_.require_telling_validation();
    BlendWeights weights(*data_.validation(), fit_defaults(data_));
    for (const TrainedModel* part : parts) weights.add(trainer_.serve(*part), part->dim() > 0);
    const BlendWeights::Choice choice = weights.choose(static_cast<Index>(parts.size()), 0);
    for (std::size_t n = 0; n < parts.size(); ++n) {
      recipes_[n].weight = choice.weights[n];
      recipes_[n].floor = choice.floors[n];
    }
  }

  DRREC_COLD TrainResult fit_once(Stages stage) {
    TrainResult result;
    std::vector<TrainedModel> trained(recipes_.size());
    std::vector<const TrainedModel*> parts;
    for (std::size_t n = 0; n < recipes_.size(); ++n) {
      TrainResult part = fit_part(recipes_[n], stage);
      if (part.fit) result.fit = std::move(part.fit);
      parts.push_back(&(trained[n] = std::move(part.model)));
    }
    choose_weights(parts);
    const TrainingSet::Stage& events = stage == Stages::whole_only ? data_.whole() : data_.part();
    result.model = blend_of(recipes_, parts, trainer_.models(), data_, events);
    result.whole = &events == &data_.whole();
    if (stage == Stages::part_only && data_.validation() != nullptr && !options_.k.empty()) {
      result.validation =
          evaluate_at(trainer_.serve(result.model), *data_.validation(), options_.k, fit_defaults(data_).k);
      result.model.validation = numbers_in(result.validation->summary);
    }
    return result;
  }

  const Trainer& trainer_;
  const TrainingSet& data_;
  const TrainOptions& options_;
  std::vector<PartRecipe> recipes_;
};

}  // namespace drrec::detail
