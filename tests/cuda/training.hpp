#pragma once

#include <vector>

#include "backend/operands.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"

namespace drrec::test {

template <class M>
concept Steps = requires(M& model) {
  model.step();
};

template <Steps M>
std::vector<double> parameters_of(M& model) {
  std::vector<double> all;
  model.visit_parameters([&](const char* /*name*/, auto matrix) {
    using View = decltype(matrix);
    const Span<const float, typename View::Space> flat(matrix.data(), Size{matrix.rows()} * matrix.cols());
    const std::vector<float> values = to_host(model.backend(), flat);
    all.insert(all.end(), values.begin(), values.end());
  });
  return all;
}

}  // namespace drrec::test
