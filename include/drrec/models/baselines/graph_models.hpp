#pragma once

#include "drrec/models/baselines/apda.hpp"
#include "drrec/models/baselines/bod.hpp"
#include "drrec/models/baselines/gat.hpp"
#include "drrec/models/baselines/graphda.hpp"
#include "drrec/models/baselines/invcf.hpp"
#include "drrec/models/baselines/lightgcl.hpp"
#include "drrec/models/baselines/sgl.hpp"
#include "drrec/models/baselines/xsimgcl.hpp"

namespace drrec::baselines {

/// Adds the graph baselines: `sgl`, `xsimgcl`, `lightgcl`, `invcf`, `bod`, `apda`, `gat` and `graphda`.
/// Throws if the registry already has one of them. docs/baselines.md says how they differ from their papers.
template <Backend B>
void add_graph_models(Registry<B>& models) {
  models.template add<Sgl<B>>();
  models.template add<XSimGcl<B>>();
  models.template add<LightGcl<B>>();
  models.template add<InvCf<B>>();
  models.template add<Bod<B>>();
  models.template add<Apda<B>>();
  models.template add<Gat<B>>();
  models.template add<GraphDa<B>>();
}

}  // namespace drrec::baselines
