#include "drrec/models/detail/ease_model.hpp"

template void drrec::detail::add_walk(Registry<Cpu>&);
template void drrec::detail::add_ease(Registry<Cpu>&);
