#include "drrec/io/store/checkpoint.hpp"

#include "drrec/train/fit.hpp"
#include "support/files.hpp"
#include "support/graphs.hpp"
#include "support/served.hpp"

namespace drrec::test::served {

/// Ends a fit with no chance to write anything more, as a kill does.
struct CrashAfter {
  Index epoch;
  void on_epoch(const EpochReport& report) const {
    if (report.epoch == epoch) throw std::logic_error("crash");
  }
};

struct StopAfter {
  Index epoch;
  [[nodiscard]] bool on_epoch(const EpochReport& report) const { return report.epoch < epoch; }
};

inline graphs::Values outcome_of(Trainable auto& model, const FitResult& result) {
  graphs::Values all{1.0 * result.best_epoch, static_cast<double>(result.stop)};
  for (const EpochReport& epoch : result.history) all.push_back(epoch.loss);
  model.visit_parameters([&](const char* /*name*/, MatrixOn<float, Tested> values) {
    const HostMatrix<float> host = download(values);
    all.insert(all.end(), host.data(), host.data() + host.size());
  });
  return all;
}

TEST_CASE("A fit that crashed, was stopped or ran out of epochs goes on to the unbroken one's end",
          "[checkpoint]") {
  const Csr& train = small_log().train;
  const Holdout valid(train, small_log().valid);
  const bool validated = GENERATE(false, true);
  const FitOptions options{
      .epochs = 7, .validation = validated ? &valid : nullptr, .eval_every = 2, .patience = 2};
  const auto check = [&](const auto& make) {
    auto unbroken = make();
    const graphs::Values expected = outcome_of(unbroken, fit(unbroken, options));
    const TemporaryFolder folder;
    Checkpoint checkpoint(folder.path() / "state", train, {.resume = true, .time_share = 1});
    auto crashed = make(), stopped = make(), shorter = make();
    REQUIRE_THROWS_AS(fit(crashed, options, checkpoint, CrashAfter{1}), std::logic_error);
    REQUIRE(fit(stopped, options, checkpoint, StopAfter{3}).resumed_at == 1);
    FitOptions fewer = options;
    fewer.epochs = 5;
    fit(shorter, fewer, checkpoint);
    for (const int run : {1, 2}) {  // The second finds the fit complete.
      auto resumed = make();
      CAPTURE(validated, run);
      const FitResult result = fit(resumed, options, checkpoint);
      graphs::require_values(outcome_of(resumed, result), expected, std::same_as<Tested, Cpu> ? 0 : 1e-3);
      REQUIRE(result.resumed_at >= 5);
    }
  };
  check([&] { return DrGnn(backend(), train, small_graph); });
  DesmilOptions sequence = small_sequence;
  sequence.mean_one = validated;
  sequence.item_optimizer = validated ? ItemOptimizer::adam : ItemOptimizer::rms_prop;
  sequence.group_dro = validated ? 2 : 0;
  check([&] { return Desmil(backend(), train, sequence); });
}

TEST_CASE("Resuming with other data or options is refused, by name, and leaves the file", "[checkpoint]") {
  const Csr& train = small_log().train;
  const Holdout valid(train, small_log().valid), other_valid(train, small_log().test);
  const TemporaryFolder folder;
  const auto resume = [&](auto model, const Csr& events, const FitOptions& options) {
    fit(model, options, Checkpoint(folder.path() / "state", events, {.resume = true}));
  };
  const FitOptions options{.epochs = 2, .validation = &valid};
  const auto graph = [&](DrGnnOptions settings = small_graph) { return DrGnn(backend(), train, settings); };
  resume(graph(), train, options);
  const std::string before = folder.read("state");

  REQUIRE_THROWS_WITH(resume(graph(light_gcn(small_graph)), train, options),
                      says("alpha was 0.04 and is now inf; gamma was 0.1 and is now 0.0"));
  REQUIRE_THROWS_WITH(resume(Desmil(backend(), train, small_sequence), train, options),
                      says("model was drgnn and is now desmil"));
  REQUIRE_THROWS_WITH(resume(graph(), train.as_sets(), options), says("the training data was"));
  REQUIRE_THROWS_WITH(resume(graph(), train, {.epochs = 2, .validation = &other_valid}),
                      says("the validation data was"));
  REQUIRE_THROWS_WITH(resume(graph(), train, {.epochs = 2, .validation = &valid, .patience = 9}),
                      says("patience was 5 and is now 9"));
  REQUIRE_THROWS_WITH(resume(graph(), train, {.epochs = 1, .validation = &valid}), says("is at epoch 2"));
  REQUIRE(folder.read("state") == before);
}

TEST_CASE("Notes and settings that a file could not give back are refused before training", "[checkpoint]") {
  const Csr& train = small_log().train;
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "state";
  CHECK_THROWS_WITH(Checkpoint(path, train, {.notes = "caf\xE9"}), says("UTF-8"));
  CHECK_THROWS_WITH(Checkpoint(path, train, {.settings = {{"place", "caf\xE9"}}}), says("UTF-8"));
  CHECK_THROWS_WITH(Checkpoint(path, train, {.notes = std::string(300'000, 'x')}), says("64 KiB"));

  const std::string quotes(16'000, '"');
  DrGnn model(backend(), train, small_graph);
  fit(model, {.epochs = 1}, Checkpoint(path, train, {.settings = {{"long", quotes}}, .notes = quotes}));
  REQUIRE(Checkpoint::notes_in(path) == quotes);
}

}  // namespace drrec::test::served
