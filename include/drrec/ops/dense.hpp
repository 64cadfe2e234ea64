#pragma once

#include "drrec/ops/detail/checks.hpp"

namespace drrec::ops {

/// The options of `multiply`. A transposed factor is still passed as it is stored.
struct MultiplyOptions {
  bool transpose_a = false;        ///< Use the transpose of a.
  bool transpose_b = false;        ///< Use the transpose of b.
  Write write = Write::overwrite;  ///< With `Write::add`, c += a b.
};

/// c = a b, where the options may transpose either factor, or add the product to c.
template <Backend B, OutputMatrix<B> C>
void multiply(B& backend, InputMatrix<C, B> a, InputMatrix<C, B> b, C&& c, MultiplyOptions options = {}) {
  const detail::Gemm<Scalar<C>> product{a,
                                        b,
                                        detail::output_view<B>("multiply: c", c),
                                        options.transpose_a,
                                        options.transpose_b,
                                        options.write};
  const Index rows = options.transpose_a ? a.cols() : a.rows(), depth = product.depth(),
              cols = options.transpose_b ? b.rows() : b.cols();
  detail::require_well_formed("multiply: a", a);
  detail::require_shape("multiply: b", b, options.transpose_b ? cols : depth,
                        options.transpose_b ? depth : cols);
  detail::require_shape("multiply: c", product.c, rows, cols);
  detail::require_apart("multiply: c", product.c, a, b);
  backend.gemm(product);
}

}  // namespace drrec::ops
