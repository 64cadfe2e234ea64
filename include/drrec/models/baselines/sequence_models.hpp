#pragma once

#include "drrec/models/baselines/causerec.hpp"
#include "drrec/models/baselines/gru4rec.hpp"
#include "drrec/models/baselines/gru_ips.hpp"
#include "drrec/models/baselines/mgnm.hpp"
#include "drrec/models/baselines/mind.hpp"
#include "drrec/models/baselines/permutation_weighting.hpp"
#include "drrec/models/baselines/sasrec.hpp"
#include "drrec/models/baselines/sine.hpp"

namespace drrec::baselines {

/// Adds the sequence baselines: `gru4rec`, `sasrec`, `mind`, `sine`, `mgnm`, `causerec`, `gru-ips`,
/// `comirec-pw` and `mgnm-pw`. Throws if the registry already has one of them. Serving them needs the
/// registry's `encoders()`. docs/baselines.md says how they differ from their papers.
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
