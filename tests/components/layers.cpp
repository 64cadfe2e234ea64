#include "drrec/nn/activation.hpp"
#include "drrec/nn/dropout.hpp"
#include "drrec/nn/linear.hpp"
#include "support/graphs.hpp"
#include "support/parameters.hpp"

namespace drrec::test::layers {

using namespace graphs;

TEST_CASE("Linear matches a plain loop, and its gradients central differences", "[nn]") {
  const Table x = random_table(5, 3, 1), d_y = random_table(5, 4, 2);
  Padded<double> on_x(x, 1), on_d_y(d_y, 2), y(d_y, 1), d_x(x, 3);
  Parameters<Tested, double> parameters(backend());
  Linear<Tested, double> linear(backend(), parameters, "map", {3, 4});
  const Table weights = download(parameters.get("map.weights", 3, 4).values), bias = random_table(1, 4, 3);
  overwrite(parameters.get("map.bias", 1, 4).values, bias);
  const auto plain = [&](const Table& input) {
    Table result = filled(5, 4);
    for (Index i = 0; i < 5; ++i) {
      add_row(result, i, 1, bias, 0);
      for (Index k = 0; k < 3; ++k) add_row(result, i, input(i, k), weights, k);
    }
    return result;
  };
  const auto loss = [&] {
    linear.forward(on_x.view(), y.view());
    linear.backward(on_x.view(), on_d_y.view(), d_x.view());
    return inner(flat(y.read()), flat(d_y));
  };
  loss();
  require_close(y.read(), plain(x));
  require_slopes(d_x.read(), x, [&](const Table& moved) { return inner(flat(plain(moved)), flat(d_y)); });
  require_gradients(parameters, loss);
  REQUIRE_THROWS_WITH(parameters.get("map.weights", 4, 4), says("map.weights"));
}

template <Activation Kind>
void require_activation(double (*plain)(double)) {
  const auto of = [&](Table x) {
    for (Size i = 0; i < x.size(); ++i) x.data()[i] = plain(x.data()[i]);
    return x;
  };
  Table x = times(random_table(2, 19, 1), 3);
  x(0, 0) = 900;
  x(0, 1) = -900;
  const Table d_y = random_table(2, 19, 2);
  Padded<double> values(x, 1), gradient(d_y, 2);
  activate<Kind>(backend(), values.view());
  activate_backward<Kind>(backend(), values.view(), gradient.view());
  require_close(values.read(), of(x), 1e-9);
  require_slopes(gradient.read(), x, [&](const Table& moved) { return inner(flat(of(moved)), flat(d_y)); });
}

TEST_CASE("Each activation matches its formula, and its gradient central differences", "[nn]") {
  require_activation<Activation::relu>([](double x) { return std::max(x, 0.0); });
  require_activation<Activation::leaky_relu>([](double x) { return std::max(x, 0.2 * x); });
  require_activation<Activation::elu>([](double x) { return x > 0 ? x : std::expm1(x); });
  require_activation<Activation::tanh>([](double x) { return std::tanh(x); });
  require_activation<Activation::sigmoid>([](double x) { return 1 / (1 + std::exp(-x)); });
}

TEST_CASE("Dropout keeps the mean, and its mask depends on the step and the stream alone", "[nn]") {
  const auto mask = [](std::optional<Size> step, Index stream, Index padding) {
    Padded<double> x(filled(40, 50, 1), padding);
    Dropout<Tested, double>(backend(), {.rate = 0.25, .stream = stream}).apply(step, x.view(), x.view());
    return flat(x.read());
  };
  const Values first = mask(3, 0, 0);
  REQUIRE(std::ranges::all_of(first, [](double x) { return x == 0 || x == 1 / 0.75; }));
  require_close(inner(first, Values(2000, 1.0 / 2000)), 1, 0.04);
  REQUIRE(mask(3, 0, 5) == first);
  REQUIRE(mask(4, 0, 0) != first);
  REQUIRE(mask(3, 1, 0) != first);
  REQUIRE(mask(std::nullopt, 0, 0) == Values(2000, 1));
}

}  // namespace drrec::test::layers
