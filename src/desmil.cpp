#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/detail/desmil_model.hpp"

template void drrec::detail::add_desmil(Registry<Cpu>&);
