#pragma once

#include "compiled.hpp"

namespace drrec::compiled {

/// The least of the process's limits, and its share of the machine's and a container's memory among
/// `processes`.
double bytes_allowed(int processes = 1);

/// Refuses a training on the CPU that cannot fit in the memory that this process may have, and says what it
/// needs.
void require_memory(const Machine& machine, const Settings& settings, const Csr& events);

}  // namespace drrec::compiled
