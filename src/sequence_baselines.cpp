#include "drrec/models/baselines/sequence_models.hpp"
#include "drrec/backend/cpu/cpu.hpp"

template void drrec::baselines::add_sequence_models(Registry<Cpu>&);
