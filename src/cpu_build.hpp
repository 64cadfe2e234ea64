#pragma once

#include "compiled.hpp"

namespace drrec::compiled {

/// The models on the CPU, as compiled for one instruction set.
struct CpuBuild {
  const Descriptions& (*models)();
  Session (*open)(const Machine& machine);
};

}  // namespace drrec::compiled

// These have C linkage so that the build can name them. The first has the build's own flags, and the others
// exist only with DRREC_DISPATCH.
extern "C" const drrec::compiled::CpuBuild drrec_plain_build, drrec_avx2_build, drrec_avx512_build;
