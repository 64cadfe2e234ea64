#include "drrec/optim/rms_prop.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEMPLATE_TEST_CASE("RmsProp equals Adam with no momentum on the whole table", "[optim]", float, double) {
  using T = TestType;
  for (const Shape& shape : shapes()) {
    CAPTURE(shape);
    RmsProp<Tested, T> optimizer(backend(), shape.users, shape.width, {.lr = 0.1, .beta2 = 0.7});
    PlainAdam plain{.lr = 0.1, .beta1 = 0, .beta2 = 0.7};
    Table expected = random_table(shape.users, shape.width, 1);
    Padded<T> table(expected, shape.padding);
    RowGradient<Tested, T> gradient(backend());
    // The rows of the second step are missed by the next three, and then come again.
    for (const Index count : {0, 40, 0, 2, 1, 45}) {
      const Indices rows = random_negatives(count, shape.users);
      const Table values = random_table(count, shape.width, count);
      gradient.clear();
      const auto block = gradient.append(count, shape.width);
      overwrite(block.rows, rows);
      overwrite<T>({block.values.data(), values.size()}, {values.data(), values.data() + values.size()});
      Table dense = filled(shape.users, shape.width);
      for (Index k = 0; k < count; ++k) {
        if (rows[k] != no_index) add_row(dense, rows[k], 1, values, k);
      }
      optimizer.step(table.view(), gradient);
      plain.step(expected, dense);
      require_close(table.read(), expected, rounding<T>);
    }
  }
}

TEST_CASE("RmsProp names what is wrong with its arguments", "[optim]") {
  REQUIRE_THROWS_WITH(RmsProp(backend(), 2, 3, {.lr = 0}), says("lr"));
  REQUIRE_THROWS_WITH(RmsProp(backend(), 2, 3, {.beta2 = 1}), says("beta2"));
  Matrix<float, Tested> table(backend(), 3, 3);
  REQUIRE_THROWS_WITH(RmsProp(backend(), 2, 3).step(table, RowGradient(backend())), says("must be 2 x 3"));
}

}  // namespace drrec::test::graphs
