#include "demo.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "drrec/data/detail/new_events.hpp"
#include "drrec/data/synthetic.hpp"
#include "drrec/train/train_model.hpp"

namespace drrec::cli {
namespace {

struct Entrant {
  const char* name;
  Index most_epochs;
  bool shows_lists = false;
  /// With one, it trains without the events of every tenth item.
  const char* suffix = "";
};

constexpr std::array<Entrant, 10> entrants{{{"popularity", 1},
                                            {"walk", 1},
                                            {"lightgcn", 400},
                                            {"drgnn", 400, true},
                                            {"comirec", 10},
                                            {"desmil", 10, true},
                                            {"drgnn", 400, false, "-tags"},
                                            {"drgnn", 400, false, "+tags"},
                                            {"desmil", 10, false, "+tags"},
                                            {"words", 1, false, "+tags"}}};

/// The first items that `model` gives the first users, with a star on those that the user went on to pick.
void print_examples(std::ostream& out, const char* name, const Recommender& model, const Holdout& test) {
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

DemoResults run_demo(const Trainer& trainer, const DemoRequest& request) {
  const SyntheticLog log = synthetic_log({.seed = request.seed});
  const Csr older = detail::events_where({log.train}, [&](Index /*user*/, Index e) {
                      return log.train.columns()[e] % 10 != 0;
                    }).items;
  const auto table = std::make_shared<const ItemTable>(synthetic_items(log, request.seed));
  const Ids ids{detail::first_ids(nullptr, log.train.rows()), table->items()};
  DemoResults results;
  std::ostringstream text, examples;
  std::array<std::vector<MetricsRow>, 2> tables;
  for (const Entrant& entrant : entrants) {
    const std::string name = sentence(entrant.name, entrant.suffix);
    const bool has_new_items = name != entrant.name;
    const Csr& train = has_new_items ? older : log.train;
    if (!request.quiet) std::cerr << "training " << name << '\n';
    const TrainingSet data(train, &ids,
                           {.family = trainer.models()[entrant.name].family_for({}),
                            .validation = &log.valid,
                            .seed = request.seed,
                            .table = has_new_items ? table : nullptr});
    const Settings settings = name.ends_with("-tags") ? Settings{{"features", 0.0}} : Settings();
    const Recommender model =
        trainer.serve(train_model(trainer, entrant.name, data,
                                  {.settings = settings, .epochs = entrant.most_epochs, .k = {}})
                          .model);
    const Holdout test(train, log.test, {.validation = &log.valid});
    results.tests.push_back({name, evaluate_at(model, test, request.k).summary});
    tables.at(has_new_items ? 1 : 0).push_back(results.tests.back());
    if (entrant.shows_lists) print_examples(examples, entrant.name, model, test);
  }
  text << "A synthetic log of " << log.train.rows() << " users, " << log.train.cols() << " items and "
       << log.train.entries() << " events.\nPopular items dominate training; in the test they do not.\n\n";
  print_table(text, tables[0]);
  text << "\nNow every tenth item has never sold, and only its tags say what it is. The cold rows rank those "
          "alone.\n\n";
  print_table(text, tables[1]);
  text << "\nAll have their default settings. DR-GNN is made for this shift. On real logs a tuned walk or "
          "EASE is\n"
          "often as good and a blend better, and drrec auto finds out which for yours.\n";
  text << "\nRecommended items (* marks one that the user picks in the test):\n" << examples.str();
  results.text = text.str();
  return results;
}

}  // namespace drrec::cli
