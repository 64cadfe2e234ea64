#include <numeric>

#include "commands.hpp"
#include "drrec/serve/diversity.hpp"
#include "heartbeat.hpp"
#include "list_printer.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

int similar(const CommonArguments& common, const SimilarArguments& arguments) {
  const TrainedModel model = load(arguments.model);
  const ItemFilter filter = filter_for(arguments.lists, model);
  std::vector<Index> items(arguments.all ? model.items() : 0);
  std::iota(items.begin(), items.end(), 0);
  for (const std::string& id : arguments.items) items.push_back(item_number(model, id));
  const Labels labels(common, model.ids.items);
  const Diversity diversity(model, arguments.lists.diversity, labels.names());
  const Index k = arguments.lists.k, candidates = diversity.candidates(k);
  const compiled::Session session = compiled::open(common.machine);
  const Server server = session.trainer.serve(model);
  ListPrinter printer(model.ids.items, labels, {"item", "similar"}, common.json);
  const Size at_once = lists_at_once(candidates, model);
  const auto on_progress = progress_of(common, "ranking");
  for (Size first = 0; first < std::ssize(items) && std::cout; first += at_once) {
    on_progress(1.0 * first / std::ssize(items));
    const Span<const Index> some(items.data() + first, std::min(at_once, std::ssize(items) - first));
    const Rankings lists = diversity.choose(server.similar(some, candidates, filter), k);
    for (Index row = 0; row < some.size(); ++row) printer.print(model.ids.items.id(some[row]), lists, row);
  }
  printer.finish();
  return 0;
}

}  // namespace drrec::cli
