// Recommends items that have never sold, by what they are.
//
//   new_items LOG TABLE USER     TABLE has a row for each item, with its title or its categories

#include <iostream>

#include "drrec/data/catalogue.hpp"
#include "drrec/drrec.hpp"
#include "drrec/io.hpp"
#include "drrec/text.hpp"
#include "drrec/train.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: new_items LOG TABLE USER\n";
    return 2;
  }
  drrec::Ids ids;
  drrec::Log log = drrec::read_log(argv[1], ids).log;
  const drrec::ItemTable table = drrec::read_items(argv[2], {.split = drrec::split_words});
  drrec::add_items(table, log, ids);
  const drrec::Csr events = drrec::histories(log);
  drrec::Cpu cpu;
  drrec::Desmil model(cpu, events, drrec::features_of(table, ids.items, events.cols()));
  drrec::fit(model, {.epochs = 10});
  const drrec::Recommender recommender(
      drrec::freeze(model, events, {.ids = &ids, .table = std::make_shared<drrec::ItemTable>(table)}));

  for (const drrec::ScoredItem& item : recommender.for_user(argv[3], {.k = 10}).items) {
    const bool is_new = recommender.model().item_counts[ids.items.find(item.id)] == 0;
    std::cout << item.id << '\t' << (is_new ? "new" : "sold") << '\t' << table.name(item.id) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
