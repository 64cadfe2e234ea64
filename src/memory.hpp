#pragma once

#include "compiled.hpp"

namespace drrec::compiled {

/// The least of the machine's memory, the process's limits and a container's.
double bytes_allowed();

/// Refuses a training on the CPU that cannot fit in the memory that this process may have, and says what it
/// needs.
void require_memory(const Machine& machine, const Settings& settings, const Csr& events);

}  // namespace drrec::compiled
