#include "drrec/train/fit.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace fitting {

/// A model whose one parameter is the number of steps that it has taken, and whose fate is written down.
struct Scripted {
  Values losses = {};   ///< Of each step; 1 past the end.
  Indices places = {};  ///< Of the one truth item in the list, after each number of steps.
  Index overflows_at = no_index;
  Index steps_in_epoch = 1;
  Index steps = 0;
  Buffer<float, Tested> parameter = put<float>({0});

  [[nodiscard]] Tested& backend() const { return test::backend(); }
  [[nodiscard]] Index steps_per_epoch() const { return steps_in_epoch; }
  [[nodiscard]] double state() const { return get(parameter)[0]; }

  StepResult<Tested> step(const std::function<void(Phase)>& finished) {
    const double loss = steps < std::ssize(losses) ? losses[steps] : 1;
    ++steps;
    overwrite<float>(parameter,
                     {overflows_at != no_index && steps >= overflows_at ? 1e30F : static_cast<float>(steps)});
    finished(Phase::optimization);
    return {loss};
  }

  [[nodiscard]] Rankings recommend(const Queries& /*queries*/, Index /*k*/) const {
    Indices list{1, 2, 3, 4};
    list.insert(list.begin() + places.at(static_cast<Index>(state())), 0);
    return {csr_of(6, {list}), {}};
  }

  void visit_parameters(const std::function<void(const char*, MatrixOn<float, Tested>)>& visit) {
    visit("steps", {parameter.data(), 1, 1});
  }
};

inline Holdout one_truth() {
  return {csr_of(6, {{5}}), csr_of(6, {{0}})};
}

struct Recorder {
  Index stop_at = no_index;
  Indices calls = {};  ///< 0 for the start, each epoch, and -1 for the finish.
  Values logged = {};

  void on_start(const FitOptions& /*options*/) { calls.push_back(0); }
  void on_finish(const FitResult& /*result*/) { calls.push_back(-1); }
  bool on_epoch(const EpochReport& report) {
    calls.push_back(report.epoch);
    if (report.validation) logged.push_back(*report.validation);
    return report.epoch != stop_at;
  }
};

struct EpochCounter {
  Index epochs = 0;
  void on_epoch(const EpochReport& /*report*/) { ++epochs; }
};

struct FinishOnly {
  void on_finish(const FitResult& /*result*/) {}
};

static_assert(FitCallback<FinishOnly> && !FitCallback<Scripted>);
static_assert(Trainable<Scripted> && !Trainable<Recorder>);

/// Three groups of four users, who each lack one of their group's four items in training.
struct Groups {
  Csr train{12}, valid{12};

  Groups() {
    for (Index user = 0; user < 12; ++user) {
      const Index first = user / 4 * 4;
      train.push_row(Indices{first + (user + 1) % 4, first + (user + 2) % 4, first + (user + 3) % 4});
      valid.push_row(Indices{user});
    }
  }
};

}  // namespace fitting

TEST_CASE("fit runs its epochs, and any callback can stop it", "[fit]") {
  const Index stop_at = GENERATE(no_index, 2);
  const Index epochs = stop_at == 2 ? 2 : 3;
  fitting::Scripted model{.losses = {3, 2, 5}};
  fitting::Recorder recorder{stop_at};
  fitting::EpochCounter counter;
  const FitResult result = fit(model, {.epochs = 3}, recorder, counter, fitting::FinishOnly{});
  REQUIRE(recorder.calls == (stop_at == 2 ? Indices{0, 1, 2, -1} : Indices{0, 1, 2, 3, -1}));
  REQUIRE(result.stop == (stop_at == 2 ? StopReason::callback : StopReason::epochs));
  REQUIRE(Indices{counter.epochs, result.epochs(), result.best_epoch} == Indices(3, epochs));
  REQUIRE(model.state() == epochs);
  REQUIRE(result.history[1].loss == 2);
  REQUIRE((result.step_seconds && !result.best_validation && !result.hsic_seconds &&
           !result.edge_addition_seconds));
}

TEST_CASE("An epoch's loss is the mean over every eighth of its steps", "[fit]") {
  fitting::Scripted model{.losses = {2, 9, 9, 9, 9, 9, 9, 9, 4}, .steps_in_epoch = 9};
  fitting::Recorder recorder;
  REQUIRE(fit(model, {.epochs = 2}, recorder).history[0].loss == 3);
  REQUIRE(model.steps == 18);
}

TEST_CASE("Early stopping counts evaluations in a row with no gain, and restores the best", "[fit]") {
  const Holdout holdout = fitting::one_truth();
  // Only even epochs are evaluated. Epoch 8 ties with epoch 6, which is no gain.
  fitting::Scripted model{.places = {0, 0, 3, 0, 4, 0, 1, 0, 1, 0, 2, 0, 0}};
  fitting::Recorder recorder;
  FitOptions options{.epochs = 12, .validation = &holdout, .eval_every = 2, .patience = 2};
  const auto require_end = [&](StopReason stop, Index epochs, Index best, double metric) {
    const FitResult result = fit(model, options, recorder);
    REQUIRE(result.stop == stop);
    REQUIRE(Indices{result.epochs(), result.best_epoch} == Indices{epochs, best});
    REQUIRE(model.state() == best);
    require_close(result.best_validation.value_or(-1), metric, 1e-15);
    require_close(result.history[best - 1].validation.value_or(-1), metric, 1e-15);
  };
  SECTION("by patience") {
    require_end(StopReason::patience, 10, 6, 1 / std::log2(3));
  }
  SECTION("watching recall") {
    options.watch = Watch::recall;
    options.k = 4;
    require_end(StopReason::patience, 6, 2, 1);
  }
  SECTION("the last epoch is evaluated") {
    options.epochs = 5;
    require_end(StopReason::epochs, 5, 5, 1);
  }
  SECTION("the epoch that a callback stops at is evaluated") {
    recorder.stop_at = 3;
    require_end(StopReason::callback, 3, 3, 1);
  }
  SECTION("by divergence") {
    model.overflows_at = 8;
    require_end(StopReason::diverged, 8, 6, 1 / std::log2(3));
  }
}

TEST_CASE("With no validation metric, a fit that diverges ends with the finite model of least loss",
          "[fit]") {
  fitting::Recorder recorder;
  const auto require_end = [&](fitting::Scripted model, const FitOptions& options, Index epochs, Index best) {
    const FitResult result = fit(model, options, recorder);
    REQUIRE(result.stop == StopReason::diverged);
    REQUIRE(Indices{result.epochs(), result.best_epoch} == Indices{epochs, best});
    REQUIRE(model.state() == best);
  };
  require_end({.losses = {5, 3, 4, not_a_number<double>}}, {}, 4, 1);
  require_end({.losses = {5, 3, 2, -detail::infinity<double>}}, {}, 4, 2);
  require_end({.losses = {not_a_number<double>}}, {}, 1, 0);
  require_end({.losses = {5, 4, 3}, .overflows_at = 3}, {.epochs = 3}, 3, 2);
  // A cosine loss stays finite, and may even fall, when the rows' lengths overflow.
  require_end({.losses = {5, 4, 0, 0}, .overflows_at = 2}, {.eval_every = 4}, 4, 1);
  recorder.stop_at = 2;
  require_end({.losses = {5, 4}, .overflows_at = 2}, {}, 2, 1);
}

TEST_CASE("DrGnn learns a planted answer, and ends scoring exactly its best logged metric", "[fit]") {
  const fitting::Groups data;
  const Holdout holdout(data.train, data.valid);
  const DrGnnOptions options{
      .dim = 7, .layers = 1, .loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax), .negatives = 8};
  DrGnn model(backend(), data.train, options), unwatched(backend(), data.train, options);
  const double untrained = evaluate(model, holdout, 3).ndcg;
  fitting::Recorder recorder;
  const FitResult result =
      fit(model, {.epochs = 60, .validation = &holdout, .eval_every = 2, .patience = 4, .k = 3}, recorder);
  const double best = *std::max_element(recorder.logged.begin(), recorder.logged.end());
  REQUIRE(result.stop == StopReason::patience);
  REQUIRE(result.best_validation.value_or(-1) == best);
  REQUIRE(evaluate(model, holdout, 3).ndcg == best);
  REQUIRE(best > std::max(0.8, untrained));
  REQUIRE(result.edge_addition_seconds.has_value());

  // Held-out data chooses the epoch, and has no other effect on the model.
  fit(unwatched, {.epochs = result.best_epoch}, recorder);
#ifdef DRREC_TEST_CUDA
  require_close(get(unwatched.table()), get(model.table()),
                1e-2);  // cuSPARSE does not promise the same bits.
#else
  require_close(get(unwatched.table()), get(model.table()), 0);
#endif
}

TEST_CASE("A learning rate that diverges stops the fit, which keeps a finite model", "[fit]") {
  const auto loss = GENERATE(GraphLossKind::bpr, GraphLossKind::softmax);
  DrGnn model(backend(), fitting::Groups().train,
              matrix_factorization({.dim = 7, .lr = 1e25, .loss = loss, .negatives = 8}));
  const Table start = get(model.table());
  fitting::Recorder recorder;
  const FitResult result = fit(model, {.epochs = 50, .eval_every = 5}, recorder);
  REQUIRE(result.stop == StopReason::diverged);
  REQUIRE(result.epochs() <= 5);
  REQUIRE(result.best_epoch == 0);
  require_close(get(model.table()), start, 0);
}

TEST_CASE("An epoch that is interrupted reports the mean of the steps that it took", "[fit]") {
  fitting::Scripted model{.steps_in_epoch = 80};
  const auto stop = [](double done) { detail::require<Interrupted>(done < 0.15, "stopped"); };
  const FitResult result = fit(model, {.epochs = 1, .on_progress = stop});
  REQUIRE(model.steps == 16);
  require_close(result.history.at(0).loss, 1, 1e-12);
}

TEST_CASE("fit names the option that is out of range", "[fit]") {
  const Holdout empty(csr_of(6, {{5}}), Csr(6));
  fitting::Scripted model;
  fitting::Recorder recorder;
  REQUIRE_THROWS_WITH(fit(model, {.epochs = 0}, recorder), says("epochs"));
  REQUIRE_THROWS_WITH(fit(model, {.eval_every = 0}, recorder), says("eval_every"));
  REQUIRE_THROWS_WITH(fit(model, {.patience = 0}, recorder), says("patience"));
  REQUIRE_THROWS_WITH(fit(model, {.k = 0}, recorder), says("`k` must"));
  REQUIRE_THROWS_WITH(fit(model, {.validation = &empty}, recorder), says("no events"));
  REQUIRE(model.steps == 0);
}

}  // namespace drrec::test::graphs
