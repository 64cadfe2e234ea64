#include "backend/operands.hpp"

namespace drrec::test::repeatable {

/// Long rows and popular keys, so that the order in which warps arrive could show in the last bits.
inline std::vector<float> sparse_results() {
  Cuda gpu({.spmm = SpmmKernel::own});
  const Index rows = 5, cols = 300, width = 32;
  const Csr csr = primitives::random_pattern({3000, 1, 700, 0, 5000}, cols, 1);
  const detail::StoredPattern<Cuda> stored(gpu, csr);
  const Buffer<Index, Cuda> keys(gpu, primitives::random_ids(csr.entries(), rows, 2));
  primitives::Placed<float> values(primitives::random_table(1, csr.entries(), 3)),
      x(primitives::random_table(cols, width, 4));
  Matrix<float, Cuda> y(gpu, rows, width);

  gpu.spmm(detail::Spmm<float>{stored.view(), values.data(), x.view(), y.view()}, stored.plan);
  for (const Index count : {1000, csr.entries()}) {
    gpu.scatter_add(detail::ScatterAdd<float>{count, keys.data(), values.data(), x.view(), y.view(),
                                              stored.columns.data()});
  }
  return to_host(gpu, y.values());
}

TEST_CASE("The own SpMM and the scatters give the same bits in every run", "[cuda]") {
  const std::vector<float> first = sparse_results();
  for (Index run = 0; run < 4; ++run) {
#ifdef DRREC_EMULATED
    emulator::Order& order = emulator::settings.order;
    order = order == emulator::Order::rising ? emulator::Order::falling : emulator::Order::rising;
#endif
    CHECK(sparse_results() == first);
  }
}

}  // namespace drrec::test::repeatable
