#pragma once

#include "trainer.hpp"

namespace drrec::cli {

/// Refuses a job on the CPU that cannot fit in the memory that this process may have, and says what it needs.
void require_memory(const Job& job, const Csr& events);

}  // namespace drrec::cli
