// The stand-in for cuSPARSE must refuse each call that the real library may silently get wrong.

#include "backend/operands.hpp"

namespace drrec::test::emulated {

/// A product of a 2 x 3 pattern, straight through the library's calls.
struct DirectProduct {
  DirectProduct(const std::vector<Index>& columns, Index width)
      : stored(backend(), Csr(3, std::vector<Index>{0, 2, 3}, columns)),
        x(backend(), 3, width),
        y(backend(), 2, width) {}

  [[nodiscard]] std::string outcome(bool captured = false, bool preprocessed = false) {
    const auto& d = stored.plan.describe<float>(detail::cuda::Described::Product::spmm, stored.view(),
                                                values.data(), y, x);
    CUstream_st stream;
    cusparseContext handle{&stream};
    const float one = 1, zero = 0;
    const auto call = [&](auto function) {
      return function(&handle, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE, &one,
                      d.sparse.get(), d.by_column.get(), &zero, d.by_row.get(), CUDA_R_32F,
                      CUSPARSE_SPMM_CSR_ALG2, work.data());
    };
    if (preprocessed) call(cusparseSpMM_preprocess);
    if (captured) cudaStreamBeginCapture(&stream, cudaStreamCaptureModeGlobal);
    const cusparseStatus_t status = call(cusparseSpMM);
    emulator::capture.reset();
    return status == CUSPARSE_STATUS_SUCCESS ? "done" : cusparseGetErrorString(status);
  }

  detail::StoredPattern<Cuda> stored;
  Matrix<float, Cuda> x, y;
  Buffer<float, Cuda> values{backend(), 3}, work{backend(), 1000};
};

TEST_CASE("The emulated cuSPARSE refuses what the real one promises nothing for", "[emulator]") {
  DirectProduct sound({2, 0, 2}, 4);
  REQUIRE(sound.outcome() == "done");
  REQUIRE(sound.outcome(true, true) == "done");
  REQUIRE_THAT(sound.outcome(true, false), says("not preprocessed"));
  REQUIRE_THAT(DirectProduct({2, 0, 2}, 1).outcome(), says("one column"));
  REQUIRE_THAT(DirectProduct({2, 2, 0}, 4).outcome(), says("a column twice"));
  sound.y = {};
  sound.y.resize(2, 4);
  REQUIRE_THAT(sound.outcome(), says("never written"));
}

}  // namespace drrec::test::emulated
