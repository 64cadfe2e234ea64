#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "commands.hpp"
#include "drrec/data/synthetic.hpp"
#include "report.hpp"

namespace drrec::cli {
namespace {

/// The first items that `model` gives the first users, with a star on those that the user went on to pick.
void print_examples(std::ostream& out, const std::string& name, Trained& model, const Holdout& test) {
  const Rankings lists = model.recommend(test.queries(), 10);
  for (Index q = 0; q < 3; ++q) {
    out << std::left << std::setw(11) << (q == 0 ? name : "") << "user " << test.queries().users[q] << ':';
    for (const Index item : lists.items.row(q)) {
      out << std::right << std::setw(5) << item
          << (std::ranges::binary_search(test.truth().row(q), item) ? '*' : ' ');
    }
    out << '\n';
  }
}

}  // namespace

int demo(const CommonArguments& common) {
  const SyntheticLog log = synthetic_log({.seed = common.seed});
  const Holdout valid(log.train, log.valid), test(log.train, log.test, {.validation = &log.valid});
  Json report{{"synthetic", true}};
  Json table;
  std::ostringstream examples;
  const auto add = [&](const std::string& name, Trained model) {
    report[name]["test"] = table[name] = to_json(score(model.recommend, test, common.k), test);
    if (name == "drgnn" || name == "desmil") print_examples(examples, name, model, test);
  };
  const auto train_model = [&](const std::string& name, const auto& options, const FitOptions& fit) {
    note(common, "training ", name);
    add(name, run({common.machine, options, fit}, log.train));
  };

  add("popularity", count_popularity(log.train));
  const DrGnnOptions graph{.seed = common.seed};
  train_model("lightgcn", light_gcn(graph), {.epochs = 400, .validation = &valid});
  train_model("drgnn", graph, {.epochs = 400, .validation = &valid});
  const DesmilOptions sequence{.seed = common.seed};
  FitOptions short_fit = sequence_fit(&valid);
  short_fit.epochs = 10;
  train_model("comirec", comirec(sequence), short_fit);
  train_model("desmil", sequence, short_fit);

  if (common.json) {
    std::cout << report.dump() << '\n';
    return 0;
  }
  std::cout << "A synthetic log of " << log.train.rows() << " users, " << log.train.cols() << " items and "
            << log.train.entries()
            << " events.\nPopular items dominate training; in the test they do not.\n\n";
  print_table(std::cout, table);
  std::cout << "\nRecommended items (* marks one that the user picks in the test):\n" << examples.str();
  return 0;
}

}  // namespace drrec::cli
