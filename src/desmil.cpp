#include "drrec/models/desmil/desmil.hpp"
#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/registry.hpp"

template void drrec::Registry<drrec::Cpu>::add<drrec::Desmil<drrec::Cpu>>();
