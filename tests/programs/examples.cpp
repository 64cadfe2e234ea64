#include <iostream>

#include "drrec/data/synthetic.hpp"
#include "programs/run.hpp"

namespace drrec::test {

/// The number after the last `label`.
inline double figure_after(const std::string& text, const std::string& label) {
  CAPTURE(text, label);
  REQUIRE(text.rfind(label) != std::string::npos);
  return std::stod(text.substr(text.rfind(label) + label.size()));
}

TEST_CASE("train_drgnn reaches the loss and the metric of the ready-made model", "[examples]") {
  TemporaryFolder folder;
  const SyntheticLog log = synthetic_log({.users = 300, .items = 400});
  const Json model = run_json({"train", "drgnn", "--train", folder.write("train.txt", as_text(log.train)),
                               "--test", folder.write("test.txt", as_text(log.test)), "--epochs", "100",
                               "--precision", "full", "--shared-by", "1"});
  const std::string by_hand = run("train_drgnn", {folder.path()}).out;
  REQUIRE(std::abs(figure_after(by_hand, "epoch 100 loss") - model["history"][99]["loss"].get<double>()) <
          1e-6);
  REQUIRE(std::abs(figure_after(by_hand, "ndcg@20") - model["test"]["ndcg@20"].get<double>()) < 1e-6);
}

TEST_CASE("train_desmil reaches the loss and the metric of the ready-made model", "[examples]") {
  TemporaryFolder folder;
  const SyntheticLog log = synthetic_log({.users = 60, .items = 400});  // An epoch of at most 8 steps.
  const Json model =
      run_json({"train", "desmil", "--train", folder.write("train.txt", as_text(log.train, true)), "--test",
                folder.write("test.txt", as_text(log.test)), "--epochs", "3", "--k", "50", "--item-optimizer",
                "adam"});
  const std::string by_hand = run("train_desmil", {folder.path()}).out;
  REQUIRE(std::abs(figure_after(by_hand, "epoch 3 loss") - model["history"][2]["loss"].get<double>()) < 1e-5);
  REQUIRE(std::abs(figure_after(by_hand, "recall@50") - model["test"]["recall@50"].get<double>()) < 1e-6);
}

TEST_CASE("the training examples run with no data, and refuse a folder that has none",
          "[examples][any_device]") {
  const std::string example = GENERATE("train_drgnn", "train_desmil");
  const Outcome generated = run(example, {});
  if (generated.status != 0)
    std::cerr << generated.err;  // Unwrapped, for ctest to tell that there is no GPU.
  REQUIRE_THAT(generated.out, says("synthetic"));
  REQUIRE(figure_after(generated.out, example == "train_drgnn" ? "ndcg@20" : "recall@50") > 0.04);
  const Outcome missing = run(example, {TemporaryFolder().path()});
  REQUIRE(missing.status == 1);
  REQUIRE_THAT(missing.err, says("train.txt: cannot read it"));
}

TEST_CASE("the HSIC example finds what correlation misses") {
  const std::string out = run("hsic", {}).out, independent = out.substr(0, out.find('\n'));
  REQUIRE(std::abs(figure_after(out, "correlation")) < 0.1);
  REQUIRE(figure_after(out, "HSIC") > 20 * figure_after(independent, "HSIC"));
}

}  // namespace drrec::test
