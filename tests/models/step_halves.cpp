#include "support/checks.hpp"
#include "support/served.hpp"

namespace drrec::test::served {

TEST_CASE("A step's first half leaves the parameters alone, and its second applies what a visitor left",
          "[models]") {
  const auto check = [](const auto& make) {
    auto whole = make(), halves = make();
    const HostMatrix<float> before = download(halves.table());
    REQUIRE_THROWS_WITH(halves.update(), says("no gradient"));
    const double loss = halves.gradient().loss();
    REQUIRE(download(halves.table()) == before);
    halves.update();
    require_close(whole.step().loss(), loss, 1e-6);
    require_close(download(halves.table()), download(whole.table()), 1e-3);
    REQUIRE(download(halves.table()) != before);
    REQUIRE_THROWS_WITH(halves.update(), says("no gradient"));
  };
  check([] { return DrGnn(backend(), small_log().train, small_graph); });
  check([] { return Desmil(backend(), small_log().train, small_sequence); });

  DrGnn model(backend(), small_log().train, small_graph);
  const HostMatrix<float> before = download(model.table());
  model.gradient();
  model.visit_gradients([](const char* /*name*/, auto gradient) { detail::zero_rows(backend(), gradient); });
  model.update();
  REQUIRE(download(model.table()) == before);
}

}  // namespace drrec::test::served
