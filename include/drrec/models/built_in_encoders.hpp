#pragma once

#include "drrec/models/desmil/encoder.hpp"

namespace drrec {

/// The encoders of the library's models, without any code for training.
template <Backend B>
Encoders<B> built_in_encoders() {
  Encoders<B> encoders;
  encoders.template add<DesmilEncoder<B>>(detail::desmil_name);
  return encoders;
}

}  // namespace drrec
