#include "drrec/optim/adam.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEMPLATE_TEST_CASE("Adam matches a plain loop, on a table and on a flat array", "[optim]", float, double) {
  using T = TestType;
  for (const Shape& shape : shapes()) {
    CAPTURE(shape);
    const AdamOptions options = shape.padding > 0 ? AdamOptions{0.05, 0.5, 0.8, 0.1} : AdamOptions{.lr = 0.1};
    PlainAdam plain = shape.padding > 0 ? PlainAdam{0.05, 0.5, 0.8, 0.1} : PlainAdam{0.1};
    Adam<Tested, T> for_table(backend(), options), for_array(backend(), options);
    Table expected = random_table(shape.users, shape.width, 1);
    Padded<T> table(expected, shape.padding);
    auto array = put<T>(flat(expected));
    for (Index step = 0; step < 3; ++step) {
      Table gradient = random_table(shape.users, shape.width, 2 + step);
      if (shape.users > 1) zero_row(gradient, 1);
      Padded<T> d_table(gradient, 2 * shape.padding);
      const auto d_array = put<T>(flat(gradient));
      for_table.step(table.view(), d_table.view());
      for_array.step_flat(array, d_array);
      plain.step(expected, gradient);
      require_close(table.read(), expected, rounding<T>);
      require_values(get(array), flat(expected), rounding<T>);
    }
  }
}

TEMPLATE_TEST_CASE("Adam on a row gradient equals Adam on its dense sum; lazy Adam updates only its rows",
                   "[optim]", float, double) {
  using T = TestType;
  const bool lazy = GENERATE(false, true);
  for (const Shape& shape : shapes()) {
    CAPTURE(shape, lazy);
    Adam<Tested, T> adam(backend(), {.lr = 0.1, .lazy = lazy});
    PlainAdam plain{0.1};
    Table expected = random_table(shape.users, shape.width, 1);
    Padded<T> table(expected, shape.padding);
    RowGradient<Tested, T> gradient(backend());
    // Steps with no block move by momentum alone. A second block makes the gradient grow.
    for (const Indices& blocks : std::vector<Indices>{{}, {3, 40}, {}, {1}}) {
      gradient.clear();
      Table dense = filled(shape.users, shape.width);
      std::vector<bool> frozen(shape.users, lazy);
      for (const Index count : blocks) {
        const Indices rows = random_negatives(count, shape.users);
        const Table values = random_table(count, shape.width, count);
        const auto block = gradient.append(count, shape.width);
        overwrite(block.rows, rows);
        overwrite<T>({block.values.data(), values.size()}, {values.data(), values.data() + values.size()});
        for (Index k = 0; k < count; ++k) {
          if (rows[k] == no_index) continue;
          add_row(dense, rows[k], 1, values, k);
          frozen[rows[k]] = false;
        }
      }
      adam.step(table.view(), gradient);
      plain.step(expected, dense, frozen);
      require_close(table.read(), expected, rounding<T>);
    }
  }
}

TEST_CASE("Adam names what is wrong with its arguments", "[optim]") {
  REQUIRE_THROWS_WITH(Adam(backend(), {.lr = 0}), says("lr"));
  REQUIRE_THROWS_WITH(Adam(backend(), {.beta1 = 1}), says("beta1"));
  REQUIRE_THROWS_WITH(Adam(backend(), {.beta2 = -0.1}), says("beta2"));
  REQUIRE_THROWS_WITH(Adam(backend(), {.epsilon = 0}), says("epsilon"));
  Matrix<float, Tested> table(backend(), 2, 3), d_table(backend(), 2, 3), other(backend(), 3, 3);
  Adam adam(backend());
  REQUIRE_THROWS_WITH(adam.step(table, other), says("d_table must be 2 x 3"));
  adam.step(table, d_table);
  REQUIRE_THROWS_WITH(adam.step(other, other), says("serves one table"));

  Adam for_array(backend());
  for_array.step_flat(table.values(), d_table.values());
  REQUIRE_THROWS_WITH(for_array.step_flat(other.values(), other.values()), says("serves one"));

  RowGradient gradient(backend());
  overwrite(gradient.append(1, 3).rows, Indices{2});
  REQUIRE_THROWS_WITH(gradient.append(1, 4), says("rows of 3 values, not 4"));
#ifndef DRREC_TEST_CUDA
  REQUIRE_THROWS_WITH(adam.step(table, gradient), says("holds 2"));
#endif
}

}  // namespace drrec::test::graphs
