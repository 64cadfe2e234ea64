#ifndef DRREC_TEST_CUDA

#include <array>

#include "backend/operands.hpp"

namespace drrec::test::primitives {

inline float pack_exp(float x) {
  using Pack = detail::cpu::Pack<float>;
  std::array<float, Pack::size> lanes{};
  exp(Pack(x)).store(lanes.data());
  return lanes.back();
}

TEST_CASE("The SIMD exp is within 2.1 ulp, and right at its limits", "[backend]") {
  constexpr Index points = 1000003;
  for (Index i = 0; i < points; ++i) {
    const auto x = static_cast<float>(-87 + 175.0 * i / points);
    const double exact = std::exp(double{x}), ulp = std::ldexp(1.0, std::ilogb(exact) - 23);
    if (!(std::abs(pack_exp(x) - exact) <= 2.1 * ulp))
      FAIL("exp(" << x << ") is " << pack_exp(x) << ", not " << exact);
  }
  REQUIRE(pack_exp(0) == 1);
  for (const float low : {-200.F, -1e30F, -detail::infinity<float>}) REQUIRE(pack_exp(low) < 1e-37F);
  for (int power = 0; power < 210; ++power) REQUIRE(pack_exp(100 * std::pow(1.5F, float(power))) > 1e38F);
  REQUIRE(std::isnan(pack_exp(not_a_number<float>)));
}

#ifdef EIGEN_VECTORIZE_SSE2
TEST_CASE("Kernels flush denormals, and restore the caller's mode", "[backend]") {
  const volatile float least = detail::smallest<float>;
  std::vector<float> inside(1 << 16, 1);
  const unsigned modes = 0xffc0, before = _mm_getcsr() & modes;

  backend().for_each(std::ssize(inside), [&](Size i) { inside[i] = least / 4; });

  REQUIRE(std::count(inside.begin(), inside.end(), 0.F) == std::ssize(inside));
  REQUIRE((_mm_getcsr() & modes) == before);
  REQUIRE(least / 4 > 0);
}
#endif

}  // namespace drrec::test::primitives

#endif
