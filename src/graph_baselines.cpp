#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/baselines/graph_models.hpp"

template void drrec::baselines::add_graph_models(Registry<Cpu>&);
