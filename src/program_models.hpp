#pragma once

#include "drrec/models/built_in.hpp"

namespace drrec::baselines {

/// examples/baselines/graph_models.hpp defines this.
template <Backend B>
void add_graph_models(Registry<B>& models);

}  // namespace drrec::baselines

namespace drrec::compiled {

/// The models that this project's programs offer. Add your own here.
template <Backend B>
Registry<B> program_models() {
  Registry<B> models = built_in_models<B>();
#ifdef DRREC_BASELINES
  baselines::add_graph_models(models);
#endif
  return models;
}

}  // namespace drrec::compiled
