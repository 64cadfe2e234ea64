#include <map>

#include "drrec/data/synthetic.hpp"
#include "drrec/models/desmil/desmil.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "support/sequence_reference.hpp"
#include "support/tags.hpp"

namespace drrec::test::with_features {
namespace {

using sequence_tests::Dense, sequence_tests::fetch, sequence_tests::store;

const Csr& events() {
  static const Csr log = with_unsold(synthetic_log({.users = 8, .items = 12, .events_per_user = 6}).train, 3);
  return log;
}

/// Checks the gradients of the ID rows and the token rows, and that an unsold item is only its tokens.
template <std::move_constructible Model>
void require_right(Model model) {
  std::map<std::string, MatrixOn<double, Tested>> parameters;
  std::map<std::string, Dense> gradients;
  for (int step = 0; step < 3; ++step) model.step();
  model.visit_parameters([&](const char* name, MatrixOn<double, Tested> rows) { parameters[name] = rows; });
  model.gradient();
  model.visit_gradients([&](const char* name, auto&& gradient) {
    if constexpr (requires { gradient.capacity(); }) {
      gradients[name] =
          sequence_tests::scattered(gradient, parameters.at(name).rows(), parameters.at(name).cols());
    } else {
      gradients[name] = fetch<double>(gradient);
    }
  });
  for (const char* name : {"id_rows", "token_rows"}) {
    CAPTURE(name);
    const Dense start = fetch<double>(parameters.at(name));
    sequence_tests::require_slopes(gradients.at(name), start, [&](const Dense& moved) {
      store<double>(parameters.at(name), moved);
      return model.gradient().loss();
    });
    store<double>(parameters.at(name), start);
  }
  for (Index item = 12; item < 15; ++item)
    REQUIRE((fetch<double>(parameters.at("id_rows"))(item, 0) == 0 && gradients.at("id_rows")(item, 0) == 0));
}

}  // namespace

TEST_CASE("Both models' gradients reach the ID rows and the token rows", "[features]") {
  const GraphLossKind loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax);
  require_right(DrGnn<Tested, double>(
      backend(), events(), tags_for(15),
      light_gcn({.dim = 2, .layers = 1, .loss = loss, .tau = 1, .l2 = 0.1, .negatives = 4})));
  if (loss == GraphLossKind::bpr)
    require_right(Desmil<Tested, double>(
        backend(), events(), tags_for(15),
        {.dim = 2, .history_length = 3, .hidden = 2, .batch = 6, .negatives = 5, .scoring = Scoring::dot}));
}

TEST_CASE("With a weight of 0, features change no bit", "[features]") {
  DrGnn<Tested, double> with(backend(), events(), tags_for(15), {.dim = 4, .features = 0}),
      without(backend(), events(), {.dim = 4});
  for (int step = 0; step < 2; ++step) REQUIRE(with.step().loss() == without.step().loss());
  REQUIRE_THROWS_WITH((DrGnn<Tested, double>(backend(), events(), tags_for(14))),
                      says("14 rows, for 15 items"));
}

}  // namespace drrec::test::with_features
