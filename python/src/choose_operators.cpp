#include "cpu_build.hpp"
#include "operators.hpp"

const drrec::python::Operators& drrec::python::operators() {
#ifdef DRREC_DISPATCH
  static const compiled::Simd simd = compiled::chosen_simd();
  if (simd != compiled::Simd::plain)
    return simd == compiled::Simd::avx2 ? drrec_avx2_operators : drrec_avx512_operators;
#endif
  return drrec_plain_operators;
}
