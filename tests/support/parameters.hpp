#pragma once

#include <vector>

#include "drrec/nn/parameters.hpp"
#include "support/checks.hpp"

namespace drrec::test {

inline void overwrite(Matrix<double, Tested>& matrix, const HostMatrix<double>& values) {
  backend().copy(matrix.data(), values.data(), values.size() * sizeof(double));
  backend().synchronize();
}

/// Compares the gradients that `loss` leaves in the parameters with its central differences.
template <std::invocable Loss>
void require_gradients(Parameters<Tested, double>& parameters, const Loss& loss) {
  parameters.visit([&](Parameter<Tested, double>& one) {
    CAPTURE(one.name);
    parameters.clear_gradients();
    loss();
    const HostMatrix<double> values = download(one.values), gradient = download(one.gradient);
    REQUIRE(gradient.cwiseAbs().maxCoeff() > 1e-5);
    require_gradient(gradient, values, [&](const HostMatrix<double>& moved) {
      overwrite(one.values, moved);
      return loss();
    });
    overwrite(one.values, values);
  });
}

}  // namespace drrec::test
