#pragma once

#include <memory>

#include "drrec/io/store/checkpoint.hpp"
#include "drrec/models/desmil.hpp"
#include "drrec/models/dr_gnn.hpp"
#include "drrec/train/fit.hpp"
#include "trainer.hpp"

namespace drrec::cli {

/// The callbacks that a job has, as one.
struct JobCallbacks {
  const Job& job;
  std::optional<Progress> progress = job.progress;

  void on_start(const FitOptions& options) {
    if (progress) progress->on_start(options);
    if (job.checkpoint != nullptr) job.checkpoint->on_start(options);
  }
  bool on_epoch(const EpochReport& report) {
    if (progress) progress->on_epoch(report);
    return !job.goes_on || job.goes_on(report);
  }
  void on_finish(const FitResult& result) {
    if (progress) progress->on_finish(result);
  }
  void restore(detail::Resumable auto& fit) const {
    if (job.checkpoint != nullptr) job.checkpoint->restore(fit);
  }
  void store(detail::Resumable auto& fit, bool ending) const {
    if (job.checkpoint != nullptr) job.checkpoint->store(fit, ending);
  }
};

template <Trainable Model, Backend B>
Trained train_model(const std::shared_ptr<B>& backend, const auto& options, const Job& job,
                    const Csr& events) {
  struct Owner {
    std::shared_ptr<B> backend;  // First, so that it outlives the model.
    Model model;
  };
  const auto owner = std::make_shared<Owner>(Owner{backend, Model(*backend, events, options)});
  Trained trained{[owner](const Queries& queries, Index k) { return owner->model.recommend(queries, k); },
                  [owner, &events](const FreezeOptions& with) { return freeze(owner->model, events, with); }};
  trained.fit = fit(owner->model, job.fit, JobCallbacks{job});
  if constexpr (std::same_as<Model, Desmil<B>>)
    trained.weight_histogram = owner->model.sample_weights().histogram();
  return trained;
}

template <Backend B>
Trained train_on(const std::shared_ptr<B>& backend, const Job& job, const Csr& events) {
  if (const auto* graph = std::get_if<DrGnnOptions>(&job.model)) {
    return train_model<DrGnn<B>>(backend, *graph, job, events);
  }
  return train_model<Desmil<B>>(backend, std::get<DesmilOptions>(job.model), job, events);
}

}  // namespace drrec::cli
