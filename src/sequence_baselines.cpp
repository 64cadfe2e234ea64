#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/baselines/sequence_models.hpp"

template void drrec::baselines::add_sequence_models(Registry<Cpu>&);
