#pragma once

#include "apda.hpp"
#include "bod.hpp"
#include "gat.hpp"
#include "graphda.hpp"
#include "invcf.hpp"
#include "lightgcl.hpp"
#include "sgl.hpp"
#include "xsimgcl.hpp"

namespace drrec::baselines {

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
