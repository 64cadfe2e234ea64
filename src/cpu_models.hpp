#pragma once

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/built_in.hpp"

/// Each of these is compiled in a file of its own. A file that includes this header, and links the compiled
/// library, gets `built_in_models<Cpu>()` without compiling the models again.
namespace drrec::detail {

extern template void add_dr_gnn(Registry<Cpu>&);
extern template void add_desmil(Registry<Cpu>&);
extern template void add_walk(Registry<Cpu>&);
extern template void add_ease(Registry<Cpu>&);

}  // namespace drrec::detail
