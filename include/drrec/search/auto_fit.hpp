#pragma once

#include "drrec/models/built_in.hpp"
#include "drrec/search/search.hpp"

namespace drrec {

/// The search over the library's own models.
template <Backend B>
AutoResult auto_fit(B& backend, const Log& log, const Ids& ids, const AutoOptions& options = {}) {
  return auto_fit(Trainer(backend, built_in_models<B>()), log, ids, options);
}

}  // namespace drrec
