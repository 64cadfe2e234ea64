#pragma once

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/built_in.hpp"
#ifdef DRREC_COMPILED_TRAINING
#include "drrec/train.hpp"
#endif

/// Each of these is compiled in a file of its own. A file that includes this header, and links the compiled
/// library, gets `built_in_models<Cpu>()` without compiling the models again.
namespace drrec {
extern template void Registry<Cpu>::add<DrGnn<Cpu>>();
extern template void Registry<Cpu>::add<Desmil<Cpu>>();
extern template void Registry<Cpu>::add<Walk<Cpu>>();
extern template void Registry<Cpu>::add<Ease<Cpu>>();
extern template void Registry<Cpu>::add<BuyAgain<Cpu>>();
extern template void Registry<Cpu>::add<SharedWords<Cpu>>();
extern template void Registry<Cpu>::add<ChebyshevFilter<Cpu>>();
extern template void Registry<Cpu>::add<LearnedRanker<Cpu>>();
}  // namespace drrec
