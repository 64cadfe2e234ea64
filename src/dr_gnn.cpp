#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/models/registry.hpp"

template void drrec::Registry<drrec::Cpu>::add<drrec::DrGnn<drrec::Cpu>>();
