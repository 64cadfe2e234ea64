#pragma once

#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/models/ranker/ranker.hpp"
#include "drrec/models/registry.hpp"
#include "drrec/models/simple/buy_again.hpp"
#include "drrec/models/simple/chebyshev.hpp"
#include "drrec/models/simple/ease.hpp"
#include "drrec/models/simple/walk.hpp"
#include "drrec/models/simple/words.hpp"

namespace drrec {

/// A registry with the library's models, other than the papers' baselines. Add your own to it.
template <Backend B>
Registry<B> built_in_models() {
  Registry<B> models;
  models.template add<DrGnn<B>>();
  models.template add<Desmil<B>>();
  models.template add<Walk<B>>();
  models.template add<Ease<B>>();
  models.template add<BuyAgain<B>>();
  models.template add<SharedWords<B>>();
  models.template add<ChebyshevFilter<B>>();
  models.template add<LearnedRanker<B>>();
  return models;
}

}  // namespace drrec
