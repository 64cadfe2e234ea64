#pragma once

#include <memory>
#include <vector>

#include "drrec/models/simple/blend.hpp"
#include "drrec/models/simple/popularity.hpp"
#include "drrec/registry/detail/learner.hpp"

namespace drrec {

/// The models that can be trained by name on back end B. A new one has only popularity and the blend, which
/// every search needs, and `built_in_models` gives one with all of the library's.
template <Backend B>
class Registry : public Descriptions {
 public:
  DRREC_COLD Registry() {
    add<Popularity>();
    add<Blend>();
  }

  /// Adds a `RegisteredModel`, and throws if its name is taken. For any other class, the compiler says which
  /// member is at fault.
  template <std::destructible M>
  void add();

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

// It is not inline, so that `extern template` keeps a model out of the files that only add it.
template <Backend B>
template <std::destructible M>
DRREC_COLD void Registry<B>::add() {
  detail::name_faults_of_model<M, B>();
  if constexpr (RegisteredModel<M, B>) {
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
}

}  // namespace drrec
