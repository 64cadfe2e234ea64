#pragma once

#include "compiled.hpp"

namespace drrec::compiled {

/// The models on the CPU, as compiled for one instruction set.
struct CpuBuild {
  const Descriptions& (*models)();
  Engine (*open)(const Machine& machine);
  Recommender (*recommender)(TrainedModel model);  ///< One that threads can share.
};

enum class Simd { plain, avx2, avx512 };

/// The widest instruction set that this build and this CPU have, and that the variable DRREC_SIMD allows.
Simd chosen_simd();
const CpuBuild& chosen_build();

/// The encoders of this build's models, for code that has a `Cpu` of its own. Like that code, they are
/// compiled for the plain instruction set.
const Encoders<Cpu>& encoders();

}  // namespace drrec::compiled

// These have C linkage so that the build can name them. The first has the build's own flags, and the others
// exist only with DRREC_DISPATCH.
extern "C" const drrec::compiled::CpuBuild drrec_plain_build, drrec_avx2_build, drrec_avx512_build;
