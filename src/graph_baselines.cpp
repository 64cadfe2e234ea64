#include "drrec/models/baselines/graph_models.hpp"
#include "drrec/backend/cpu/cpu.hpp"

template void drrec::baselines::add_graph_models(Registry<Cpu>&);
