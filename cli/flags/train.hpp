#pragma once

#include "common.hpp"
#include "reading.hpp"
#include "split.hpp"

namespace drrec::cli {

inline void add_train(CLI::App& command, CommonArguments& common, TrainArguments& a) {
  const auto positive = real("a number from 1e-30 to 1e30", [](double x) { return x >= 1e-30 && x <= 1e30; });
  const auto not_negative = real("a number from 0 to 1e30", [](double x) { return x >= 0 && x <= 1e30; });
  const auto fraction = real("a number from 0 to below 1", [](double x) { return x >= 0 && x < 1; });
  const auto temperature = real("a number of at least 1e-30, or inf", [](double x) { return x >= 1e-30; });
  const char* group = "Data";
  const auto option = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->group(group);
  };

  command.add_option("model", a.model, "What to train")
      ->required()
      ->check(CLI::IsMember({"drgnn", "lightgcn", "mf", "desmil", "comirec", "popularity"}));
  option("--train", a.train, "A log, or - for standard input")->required()->type_name("FILE");
  option("--valid", a.valid, "Stop early on this, and keep the best model")->type_name("FILE");
  option("--test", a.test, "For the final figures only")->type_name("FILE");
  option("--shift", a.shift, "How to hold out validation data, with neither --valid nor --epochs [random]")
      ->check(a_shift());
  option("--family", a.family, "Whose rules popularity follows [graph]")
      ->check(CLI::IsMember({"graph", "sequence"}));
  add_keep_seen(command, a.keep_seen, "Rank a user's history too [with --recipe paper]")->group(group);
  option("--out", a.out, "Gets the model")->type_name("MODEL_FILE");
  option("--report", a.report, "Gets an HTML report; a robust model's baseline is trained for it too")
      ->type_name("FILE");
  CLI::Option* checkpoint =
      option("--checkpoint", a.checkpoint, "Keeps the state of training, for --resume")->type_name("FILE");
  command.add_flag("--resume", a.resume, "Go on from the checkpoint, if there is one")
      ->group(group)
      ->needs(checkpoint);
  add_common(command, common);
  add_reading(command, a.reading);

  group = "Training [graph default; sequence default]";
  option("--epochs", a.epochs, "Exactly this many; with --valid, at most [2000; 100]")->transform(whole(1));
  option("--dim", a.dim, "The vectors' width [32; 64]")->transform(whole(1, 1 << 16));
  option("--lr", a.lr, "Adam's learning rate [0.1; 0.005]")->check(positive);
  option("--tau", a.tau, "The loss's temperature [1, or 0.1 for softmax; 0.1]")->check(positive);
  option("--negatives", a.negatives, "For a user, with softmax; for a batch [64; 512]")
      ->transform(whole(1, 1 << 20));
  option("--eval-every", a.eval_every, "Epochs between validations [20; 1]")->transform(whole(1));
  option("--eval-users", a.eval_users, "The most users that validation ranks [20000]")->transform(whole(1));
  option("--patience", a.patience, "Validations with no gain before stopping [5; 8]")->transform(whole(1));

  group = "Graph models";
  option("--layers", a.layers, "Propagation layers [3]")->transform(whole(0, 1000));
  option("--loss", a.loss, "[bpr]")->check(CLI::IsMember({"bpr", "softmax"}));
  option("--l2", a.l2, "The L2 penalty [1e-4, or 0 for softmax]")->check(not_negative);
  option("--alpha", a.alpha, "Smaller moves the edge weights further from 1 [0.04]")->check(temperature);
  command.add_flag("--no-dro", a.no_dro, "Leave the edge weights out")->group(group);
  option("--gamma", a.gamma, "The added edges' share; 0 adds none [0.1]")->check(fraction);
  option("--candidates", a.candidates, "Items to choose added edges from [1000]")->transform(whole(1));
  option("--normalization", a.normalization, "Of the edge weights; every-row needs --gamma 0 [per-user]")
      ->check(CLI::IsMember({"per-user", "every-row"}));
  option("--popularity-penalty", a.popularity_penalty,
         "Times the log of an item's degree, comes off its score [0]")
      ->check(a_penalty());

  group = "Sequence models";
  option("--recipe", a.recipe, "paper changes the defaults, and keeps seen items [tuned]")
      ->check(CLI::IsMember({"tuned", "paper"}));
  option("--interests", a.interests, "Vectors for each user [2]")
      ->transform(whole(1, detail::most_interests));
  option("--history-length", a.history_length, "Items of a history that count [20]")
      ->transform(whole(1, 1 << 16));
  option("--lambda", a.lambda, "The sample weights' step size [1]")->check(not_negative);
  option("--batch", a.batch, "Samples in a step [256]")->transform(whole(1));
  option("--dropout", a.dropout, "On the history's vectors [0.3]")->check(fraction);
  command
      .add_flag("--lazy-adam", a.lazy_adam, "Update only a batch's items; far faster on a large catalogue")
      ->group(group);
}

}  // namespace drrec::cli
