#pragma once

#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include "drrec/models/descriptions.hpp"
#include "drrec/models/detail/blend_recipe.hpp"
#include "drrec/models/detail/learner.hpp"
#include "drrec/models/encoders.hpp"
#include "drrec/models/popularity.hpp"

namespace drrec {

/// What a registry needs from a model. docs/new-model.md goes through an example.
///
/// A model with no `steps_per_epoch` is fitted by its constructor. One whose form is an encoder names its
/// type as `Encoder`.
template <class M, class B>
concept RegisteredModel = std::constructible_from<M, B&, const TrainingData&, const Settings&> &&
    requires(M& model) {
  { M::describe() } -> std::same_as<Description>;
  { model.freeze() } -> std::same_as<Form>;
} &&(!detail::HasEpochs<M> ||
     requires(M & model, const detail::ParameterVisitor<B>& parameters, detail::StateCopy<B>& state) {
       { model.step() } -> std::same_as<StepResult<B>>;
       model.visit_parameters(parameters);
       model.visit_state(state);
     });

namespace detail {

/// Every registry has this model, because every search and report compares with it.
struct CountedPopularity {
  DRREC_COLD static Description describe() {
    return {.name = popularity_name,
            .title = "Popularity",
            .help = "Gives everyone the items with the most events",
            .family = std::nullopt,
            .options = {half_life_option()},
            .starting_points = {{{"half_life", 14.0}}}};
  }

  CountedPopularity(Backend auto& /*backend*/, const TrainingData& data, const Settings& settings) {
    const std::vector<float> weights = data.weights(settings);
    if (data.ranks.any(!weights.empty())) scores = column_weights({data.events, weights}, data.ranks);
  }

  static std::optional<Size> own_values(std::string_view /*name*/) { return std::nullopt; }

  [[nodiscard]] Form freeze() const { return prior_form(scores); }

  std::vector<float> scores;
};

}  // namespace detail

/// The models that can be trained by name on back end B. A new one has only popularity and the blend, and
/// `built_in_models` gives one with all of the library's.
template <Backend B>
class Registry : public Descriptions {
 public:
  Registry() {
    add<detail::CountedPopularity>();
    Descriptions::add(detail::describe_blend());
    makers_.push_back(nullptr);  // Training makes a blend from its parts.
  }

  /// Throws if the name is taken.
  template <RegisteredModel<B> M>
  void add() {
    Description description = M::describe();
    description.has_epochs = detail::HasEpochs<M>;
    description.can_start_warm = detail::StartsWarm<M>;
    description.divides = detail::Divides<M>;
    Descriptions::add(std::move(description));
    makers_.push_back([](B& backend, const TrainingData& data, const Settings& settings) {
      return Owner(new detail::LearnerOf<B, M>(backend, data, settings));
    });
    if constexpr (requires { typename M::Encoder; })
      encoders_.template add<typename M::Encoder>(all().back().name);
  }

  /// What a `Scorer` or a `Recommender` needs to serve these models.
  [[nodiscard]] const Encoders<B>& encoders() const { return encoders_; }

  /// For training, and not public API.
  [[nodiscard]] auto make(B& backend, const TrainingData& data, const Settings& settings) const {
    return makers_[&of(settings) - all().data()](backend, data, settings);
  }

 private:
  using Owner = std::unique_ptr<detail::Learner<B>>;

  std::vector<Owner (*)(B&, const TrainingData&, const Settings&)> makers_;
  Encoders<B> encoders_;
};

}  // namespace drrec
