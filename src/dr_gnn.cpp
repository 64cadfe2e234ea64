#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/detail/dr_gnn_model.hpp"

template void drrec::detail::add_dr_gnn(Registry<Cpu>&);
