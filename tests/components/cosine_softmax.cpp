#include "drrec/loss/cosine_softmax.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace cosine_softmax {

template <std::floating_point T>
Loss run(const Shape& shape, const Csr& log, const Indices& negatives, const Table& x, double tau,
         Index shared_by = 1) {
  const NormalizedAdjacency<Tested, T> graph(backend(), log);
  CosineSoftmaxLoss<Tested, T> loss(backend(), {.tau = tau, .shared_by = shared_by});
  Nodes<T> out(shape, x), d_out(shape);
  const auto ids = upload(negatives);
  const double value = loss.forward_backward(graph, ids, out.in(), d_out.out()).value();
  return {value, d_out.read()};
}

}  // namespace cosine_softmax

TEMPLATE_TEST_CASE("The cosine softmax matches a plain loop", "[loss]", float, double) {
  for (const Shape& shape : shapes()) {
    for (const Index per_user : {1, shape.width == 7 ? 33 : 5}) {
      CAPTURE(shape, per_user);
      const Csr log = random_log(shape);
      const EdgeList list(log);
      const Indices negatives = random_negatives(shape.users * per_user, shape.items);
      const Loss actual = cosine_softmax::run<TestType>(shape, log, negatives, shape.random(1), 0.2);
      const Loss expected = softmax_loss(list, negatives, shape.random(1), 0.2);
      require_close(actual.value, expected.value, rounding<TestType>);
      const double scale = 0.1 * list.size();
      require_close(times(actual.gradient, scale), times(expected.gradient, scale), rounding<TestType>);
    }
  }
}

TEMPLATE_TEST_CASE("Shared negatives are each user's own, without those that they have seen", "[loss]", float,
                   double) {
  const Index shared_by = GENERATE(2, 50, 1000), count = 19;
  for (const Shape& shape : shapes()) {
    CAPTURE(shape, shared_by);
    const Csr log = random_log(shape);
    const EdgeList list(log);
    const Indices shared = random_negatives((shape.users + shared_by - 1) / shared_by * count, shape.items);
    Indices own;
    for (Index k = 0; k < shape.users * count; ++k) {
      const Index user = k / count, item = shared[user / shared_by * count + k % count];
      own.push_back(std::ranges::count(log.row(user), item) > 0 ? no_index : item);
    }
    const Loss actual = cosine_softmax::run<TestType>(shape, log, shared, shape.random(1), 0.2, shared_by);
    const Loss expected = softmax_loss(list, own, shape.random(1), 0.2);
    require_close(actual.value, expected.value, rounding<TestType>);
    const double scale = 0.1 * list.size();
    require_close(times(actual.gradient, scale), times(expected.gradient, scale), rounding<TestType>);
  }
}

TEST_CASE("The cosine softmax's gradient matches central differences", "[loss]") {
  const Csr log = random_log(tiny);
  const Indices negatives = random_negatives(tiny.users * 4, tiny.items);
  require_slopes(cosine_softmax::run<double>(tiny, log, negatives, tiny.random(1), 0.2).gradient,
                 tiny.random(1),
                 [&](const Table& at) { return softmax_loss(EdgeList(log), negatives, at, 0.2).value; });
}

TEST_CASE("The cosine softmax stays finite with zero rows and a tiny tau", "[loss]") {
  const Csr log = random_log(tiny);
  const Indices negatives = random_negatives(tiny.users * 4, tiny.items);
  Table x = tiny.random(1);
  zero_row(x, 0);
  zero_row(x, tiny.users + 1);
  for (const double tau : {0.1, 0.002}) {  // exp(1 / 0.002) is far beyond a float.
    const Loss actual = cosine_softmax::run<float>(tiny, log, negatives, x, tau);
    require_close(actual.value, softmax_loss(EdgeList(log), negatives, x, tau).value, rounding<float>);
    REQUIRE(all_finite(flat(actual.gradient)));
  }
}

TEST_CASE("A user with no negative adds no softmax loss", "[loss]") {
  const Loss loss = cosine_softmax::run<float>({1, 2, 3}, csr_of(2, {{0, 1}}), {no_index, no_index},
                                               random_table(3, 3, 1), 0.1);
  require_close(loss.value, 0, 0);
  require_close(loss.gradient, filled(3, 3), 0);
}

TEST_CASE("CosineSoftmaxLoss names what is wrong with its arguments", "[loss]") {
  const auto run = [](const Indices& negatives, double tau) {
    return cosine_softmax::run<float>({2, 2, 1}, csr_of(2, {{0}, {1}}), negatives, filled(4, 1), tau);
  };
  REQUIRE_THROWS_WITH(run({1, 0}, -1), says("tau"));
  REQUIRE_THROWS_WITH(run({1, 0, 1}, 1), says("each of the 2 users"));
  REQUIRE_THROWS_WITH(run({}, 1), says("at least 1"));
#ifndef DRREC_TEST_CUDA
  REQUIRE_THROWS_WITH(run({1, 2}, 1), says("negatives holds 2"));
#endif
}

TEST_CASE("CosineSoftmaxLoss refuses one matrix for the users' and the items' gradient", "[loss]") {
  const NormalizedAdjacency graph(backend(), csr_of(2, {{0}, {1}}));
  Matrix<float, Tested> out(backend(), 4, 3), half(backend(), 2, 3);
  REQUIRE_THROWS_WITH(
      CosineSoftmaxLoss(backend()).forward_backward(graph, upload(Indices{1, 0}), out, {half, half}),
      says("memory of its own"));
}

}  // namespace drrec::test::graphs
