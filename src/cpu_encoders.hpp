#pragma once

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/encoders.hpp"

namespace drrec::compiled {

/// The encoders of this build's models, for code that has a `Cpu` of its own. Like that code, they are
/// compiled for the plain instruction set.
const Encoders<Cpu>& encoders();

}  // namespace drrec::compiled
