// The library `drrec::serve`. A consumer's build compiles this file, with the consumer's own flags.

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/serve.hpp"

namespace drrec::detail {

template TrainedModel load_file<>(const char*, TensorAccess);

const BoundScorer* new_compiled_scorer(const TrainedModel& model, const CpuOptions& options) {
  return new ScorerOn<Cpu>(nullptr, options, model, built_in_encoders<Cpu>());
}

}  // namespace drrec::detail
