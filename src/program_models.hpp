#pragma once

#include "drrec/models/built_in.hpp"

namespace drrec::baselines {

/// Their headers are slow to compile, so only the files that instantiate these include them.
template <Backend B>
void add_graph_models(Registry<B>& models);
template <Backend B>
void add_sequence_models(Registry<B>& models);

}  // namespace drrec::baselines

namespace drrec::compiled {

/// The models that this project's programs offer. Add your own here.
template <Backend B>
Registry<B> program_models() {
  Registry<B> models = built_in_models<B>();
#ifdef DRREC_BASELINES
  [[maybe_unused]] const std::size_t usual = models.all().size();
  baselines::add_graph_models(models);
  baselines::add_sequence_models(models);
#endif
#ifdef DRREC_BASELINES_BY_NAME
  models.search_only_by_name(usual);
#endif
  return models;
}

}  // namespace drrec::compiled
