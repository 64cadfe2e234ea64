#include <cstdlib>
#include <string_view>

#include "cpu_build.hpp"

namespace drrec::compiled {
namespace {

/// The widest instruction set that this CPU has and that the variable DRREC_SIMD allows.
const CpuBuild& chosen_build() {
#ifdef DRREC_DISPATCH
  const char* variable = std::getenv("DRREC_SIMD");
  const std::string_view most = variable != nullptr && *variable != '\0' ? variable : "avx512";
  detail::require<OptionError>(most == "sse2" || most == "avx2" || most == "avx512",
                               "the variable DRREC_SIMD must be sse2, avx2 or avx512, not ",
                               strings::shown(most));
  // These are the flags in CMakeLists.txt. The tests also tell whether the system saves the registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx2 && avx512 && most == "avx512") return drrec_avx512_build;
  if (avx2 && most != "sse2") return drrec_avx2_build;
#endif
  return drrec_plain_build;
}

}  // namespace

const Descriptions& models() {
  return chosen_build().models();
}

Session open_cpu(const Machine& machine) {
  return chosen_build().open(machine);
}

#ifndef DRREC_WITH_CUDA
Session open_cuda(const Machine& /*machine*/) {
  throw DeviceError("this drrec was built without CUDA; use `device = cpu`, or build the cuda preset");
}
#endif

}  // namespace drrec::compiled
