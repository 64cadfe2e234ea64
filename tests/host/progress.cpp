#include "drrec/train/progress.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

TEST_CASE("Progress writes a line for each evaluation, and for the last epoch", "[fit]") {
  std::ostringstream out;
  Progress progress(out, ProgressStyle::lines);
  progress.on_start({.epochs = 3, .eval_every = 2, .watch = Watch::recall, .k = 50});
  progress.on_epoch({.epoch = 1, .loss = 9});
  progress.on_epoch({.epoch = 2, .loss = 0.123456, .validation = 0.25, .metrics = {{"hsic", 0.5}}});
  progress.on_epoch({.epoch = 3, .loss = 0.1, .validation = 0.3});
  progress.on_finish({});
  progress.on_start({.epochs = 1});
  progress.on_epoch({.epoch = 1, .loss = 2});
  out << 0.123456;  // The caller's formatting is left alone.
  REQUIRE(out.str() ==
          "epoch 2/3  loss 0.1235  hsic 0.5  recall@50 0.2500\n"
          "epoch 3/3  loss 0.1  recall@50 0.3000\n"
          "epoch 1/1  loss 2\n"
          "0.123456");
}

TEST_CASE("The progress bar is redrawn at most ten times a second, with the time left", "[fit]") {
  std::ostringstream out;
  Progress progress(out);
  progress.on_start({.epochs = 4});
  progress.on_epoch({.epoch = 1, .loss = 3, .seconds = 21});
  progress.on_epoch({.epoch = 2, .loss = 2, .seconds = 21.01});
  progress.on_epoch({.epoch = 4, .loss = 1, .validation = 0.5, .seconds = 21.02});
  progress.on_finish({});
  REQUIRE(out.str() ==
          "\r[###.........] epoch 1/4  loss 3  1:03 left\033[K"
          "\r[############] epoch 4/4  loss 1  ndcg@20 0.5000  0:00 left\033[K\n");
}

}  // namespace drrec::test::graphs
