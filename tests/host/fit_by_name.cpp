#include "drrec/data/synthetic.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/train/train_model.hpp"

#include "compiled.hpp"
#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("By name, a DR-GNN that diverges falls back on the parameters that fit does", "[fit]") {
  const Csr events = synthetic_log({.users = 40, .items = 30, .events_per_user = 6}).train;
  const double lr = GENERATE(1e18, 1e25);
  DrGnn model(backend(), events, matrix_factorization({.dim = 32, .lr = lr, .loss = GraphLossKind::softmax}));
  const FitResult direct = fit(model, {.epochs = 60, .eval_every = 10});

  const compiled::Engine session = compiled::open({.threads = 1});
  const auto by_name = [&] {
    return train_model(session.trainer, "mf", TrainingSet(events, nullptr),
                       {.settings = {{"lr", lr}, {"loss", "softmax"}}, .epochs = 60, .eval_every = 10});
  };
  CAPTURE(lr, direct.best_epoch);
  REQUIRE(direct.stop == StopReason::diverged);
  if (direct.best_epoch == 0) {
    REQUIRE_THROWS_WITH(by_name(), says("diverged"));
    return;
  }
  const TrainResult named = by_name();
  const FitResult result = named.fit.value_or(FitResult{});
  REQUIRE(result.stop == StopReason::diverged);
  REQUIRE(result.best_epoch == direct.best_epoch);
  const Form form = named.model.form();
  const MatrixView<const float> users = form.tensors.matrix("user_layer0");
  require_close(users(7, 3), model.table()(7, 3), 1e-6);
}

}  // namespace drrec::test::graphs
