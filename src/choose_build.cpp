#include <cstdlib>
#include <string_view>

#include "cpu_build.hpp"

namespace drrec::compiled {

Simd chosen_simd() {
#ifdef DRREC_DISPATCH
  const char* variable = std::getenv("DRREC_SIMD");
  const std::string_view most = variable != nullptr && *variable != '\0' ? variable : "avx512";
  detail::require<OptionError>(most == "sse2" || most == "avx2" || most == "avx512",
                               "the variable DRREC_SIMD must be sse2, avx2 or avx512, not ",
                               strings::shown(most));
  // These are the flags in cmake/dispatch.cmake. The tests also tell whether the system saves the registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx2 && avx512 && most == "avx512") return Simd::avx512;
  if (avx2 && most != "sse2") return Simd::avx2;
#endif
  return Simd::plain;
}

const CpuBuild& chosen_build() {
#ifdef DRREC_DISPATCH
  static const Simd simd = chosen_simd();
  if (simd != Simd::plain) return simd == Simd::avx2 ? drrec_avx2_build : drrec_avx512_build;
#endif
  return drrec_plain_build;
}

const Descriptions& models() {
  return chosen_build().models();
}

Engine open(const Machine& machine) {
  return machine.device == "cuda" ? open_cuda(machine) : chosen_build().open(machine);
}

#ifndef DRREC_WITH_CUDA
Engine open_cuda(const Machine& /*machine*/) {
  throw DeviceError("this drrec was built without CUDA; use `device = cpu`, or build the cuda preset");
}
#endif

}  // namespace drrec::compiled
