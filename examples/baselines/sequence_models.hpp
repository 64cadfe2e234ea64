#pragma once

#include "causerec.hpp"
#include "gru4rec.hpp"
#include "gru_ips.hpp"
#include "mgnm.hpp"
#include "mind.hpp"
#include "permutation_weighting.hpp"
#include "sasrec.hpp"
#include "sine.hpp"

namespace drrec::baselines {

template <Backend B>
void add_sequence_models(Registry<B>& models) {
  models.template add<Gru4Rec<B>>();
  models.template add<SasRec<B>>();
  models.template add<Mind<B>>();
  models.template add<Sine<B>>();
  models.template add<Mgnm<B>>();
  models.template add<CauseRec<B>>();
  models.template add<GruIps<B>>();
  models.template add<ComiRecPw<B>>();
  models.template add<MgnmPw<B>>();
}

}  // namespace drrec::baselines
