// The library `drrec::serve`. A consumer's build compiles this file, with the consumer's own flags.

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/serve.hpp"

namespace drrec::detail {

TrainedModel compiled_load_model(const std::filesystem::path& path) {
  return with_tensors(path.c_str(), "model", read_model);
}

std::unique_ptr<const SharedScorer> compiled_scorer(const TrainedModel& model, const CpuOptions& options) {
  return std::make_unique<SharedScorerOn<Cpu>>(model, options);
}

}  // namespace drrec::detail
