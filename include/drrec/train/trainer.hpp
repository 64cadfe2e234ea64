#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/forms/detail/compact.hpp"
#include "drrec/models/registry.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/fit.hpp"

namespace drrec {
namespace detail {

struct FitJob {
  const Settings& settings;
  TrainingData data;
  FitOptions options = {};
  std::vector<Hooks> callbacks = {};
  const Form* start = nullptr;  ///< The parameters to start from, for an update. It may then have 0 epochs.
};

struct Fitted {
  Form form;
  std::optional<FitResult> result;  ///< Nothing for a model with no epochs.
  std::vector<Index> sample_weights;
};

}  // namespace detail

/// A back end together with a registry. Its type names neither, so `train_model` and the search are ordinary
/// functions, and a program can choose the back end at run time. It serves one calling thread at a time.
class Trainer {
 public:
  /// `backend` must outlive it.
  template <Backend B>
  Trainer(B& backend, Registry<B> models)
      : bound_(bind(backend, std::move(models))), on_host_(std::same_as<typename B::Space, Host>) {}

  /// The descriptions of the registry's models.
  [[nodiscard]] const Descriptions& models() const { return bound_->models(); }

  /// False if the back end is a GPU.
  [[nodiscard]] bool on_host() const { return on_host_; }

  /// Answers queries on this back end, with the registry's encoders.
  [[nodiscard]] Recommender serve(TrainedModel model) const { return bound_->serve(std::move(model)); }

  // The rest serves `train_model`, and is not public API.

  [[nodiscard]] detail::Fitted fit(const detail::FitJob& job) const { return bound_->fit(job); }

 private:
  struct Bound {
    virtual ~Bound() = default;
    [[nodiscard]] virtual const Descriptions& models() const = 0;
    [[nodiscard]] virtual Recommender serve(TrainedModel&& model) const = 0;
    [[nodiscard]] virtual detail::Fitted fit(const detail::FitJob& job) const = 0;
  };

  template <Backend B>
  struct BoundTo final : Bound {
    BoundTo(B& own_backend, Registry<B> own_models) : backend(own_backend), registry(std::move(own_models)) {}

    [[nodiscard]] const Descriptions& models() const override { return registry; }

    [[nodiscard]] DRREC_COLD Recommender serve(TrainedModel&& model) const override {
      return {backend, std::move(model), registry.encoders()};
    }

    [[nodiscard]] DRREC_COLD detail::Fitted fit(const detail::FitJob& job) const override {
      const Description& description = registry.of(job.settings);
      detail::require<OptionError>(!description.needs_items || job.data.features != nullptr, description.name,
                                   " needs a table of `items`");
      const auto model = registry.make(backend, job.data, job.settings);
      const Csr& events = job.data.events;
      const auto rank = [&](const Form& form, const Queries& queries, Index k) {
        detail::check(form, events.rows(), events.cols());
        return Scorer<B>(backend, job.settings, form, events.rows(),
                         job.data.ranks.sums(events.column_counts()), registry.encoders())
            .recommend(backend, queries, k);
      };
      model->rank_by_form = [&](const Queries& queries, Index k) {
        return rank(model->freeze(), queries, k);
      };
      if (job.start != nullptr) model->start_from(*job.start);
      std::optional<FitResult> result;
      if (description.has_epochs && (job.start == nullptr || job.options.epochs > 0)) {
        detail::Fit<detail::Learner<B>, B, float> run(*model, job.options);
        result = run.run(job.callbacks, run.state(job.settings, registry.resolve(description.name).settings));
      }
      model->end_training();
      return {detail::compacted(job.settings, model->freeze(), events, rank), std::move(result),
              model->sample_weights()};
    }

    B& backend;
    Registry<B> registry;
  };

  template <Backend B>
  static std::shared_ptr<const Bound> bind(B& backend, Registry<B>&& models);

  std::shared_ptr<const Bound> bound_;
  bool on_host_;
};

/// It is not inline, so that `extern template` can leave it to a compiled library.
template <Backend B>
auto Trainer::bind(B& backend, Registry<B>&& models) -> std::shared_ptr<const Bound> {
  return std::make_shared<BoundTo<B>>(backend, std::move(models));
}

}  // namespace drrec
