#include "commands.hpp"
#include "drrec/io/log/similar_ids.hpp"
#include "drrec/serve/diversity.hpp"
#include "drrec/serve/model_facts.hpp"
#include "heartbeat.hpp"
#include "list_printer.hpp"
#include "reading.hpp"
#include "saved_model.hpp"

namespace drrec::cli {
namespace {

/// Who is to get a list.
struct Audience {
  std::vector<std::string> names;
  Queries queries;
};

Audience known_users(const RecommendArguments& arguments, const TrainedModel& model) {
  Audience audience{arguments.users, Queries::over(model.items())};
  for (Index user = 0; arguments.all && user < model.users(); ++user)
    audience.names.emplace_back(model.ids.users.id(user));
  for (const std::string& name : audience.names) {
    if (arguments.popular_for_unknown && model.ids.users.find(name) == no_index) {
      add_history(audience.queries, {}, true);
    } else {
      add_user(audience.queries, model, user_number(model, name), model.keep_seen);
    }
  }
  return audience;
}

Audience test_users(Reader& reader, const RecommendArguments& arguments, const TrainedModel& model) {
  Ids ids = model.ids;
  const Holdout test(model.histories, histories(reader.held_out(arguments.test, ids).log),
                     test_options(model, arguments.valid_in_history));
  Audience audience{{}, test.queries()};
  for (const Index user : test.users()) audience.names.emplace_back(ids.users.id(user));
  return audience;
}

/// `events` numbers items as `ids` does, which has the model's first.
Audience new_users(const Csr& events, const std::vector<float>& weights, const Csr& disliked, const Ids& ids,
                   const TrainedModel& model) {
  Audience audience{{}, Queries::over(model.items())};
  for (Index user = 0; user < events.rows(); ++user) {
    std::vector<Index> items(events.row(user).begin(), events.row(user).end());
    std::erase_if(items, [&](Index item) { return item >= model.items(); });
    audience.names.emplace_back(ids.users.id(user));
    std::vector<Index> left_out = model.keep_seen ? std::vector<Index>() : items;
    for (const Index item : user < disliked.rows() ? disliked.row(user) : Span<const Index>()) {
      if (item < model.items()) left_out.push_back(item);
    }
    audience.queries.add(no_index, items, left_out);
  }
  for (Size e = 0; e < std::ssize(weights); ++e) {
    if (events.columns()[e] < model.items()) audience.queries.weights.push_back(weights[e]);
  }
  if (ids.items.size() > model.items()) {
    warn("left out ", counted(ids.items.size() - model.items(), "item"),
         " that the model does not know, such as ", shown(ids.items.id(model.items())));
  }
  return audience;
}

/// A history has one set of weights, so for a blend this is the shortest among the parts that read a history.
double half_life_of(const TrainedModel& model) {
  const std::vector<double> all = half_lives_of(model);
  if (all.front() != all.back())
    warn("the blend's parts have different half-lives, and these histories are weighted by the shortest");
  return all.front();
}

Audience audience_of(const CommonArguments& common, const RecommendArguments& arguments,
                     const TrainedModel& model) {
  if (arguments.all || !arguments.users.empty()) return known_users(arguments, model);
  Reader reader(common, arguments.reading, !arguments.histories.empty() || is_sequence_model(model));
  if (!arguments.test.empty()) return test_users(reader, arguments, model);
  Ids ids{{}, model.ids.items};
  if (!arguments.histories.empty()) {
    const Log log = reader.held_out(arguments.histories, ids, true).log;
    const TimedEvents events = timed_histories(log);
    const double half_life = events.times.empty() ? no_decay : half_life_of(model);
    return new_users(events.items, event_weights(events, {half_life}), log.disliked, ids, model);
  }
  ids.users.add("-");
  std::vector<Index> items;
  items.reserve(arguments.history.size());
  for (const std::string& id : arguments.history) items.push_back(ids.items.add(id));
  Csr events(ids.items.size());
  events.push_row(items);
  if (const auto warning = similar_ids(ids.items, model.items(), "item")) warn(*warning);
  return new_users(events, {}, Csr(), ids, model);
}

}  // namespace

int recommend(const CommonArguments& common, const RecommendArguments& arguments) {
  const TrainedModel model = load(arguments.model);
  const ItemFilter filter = filter_for(arguments.lists, model);
  const Audience audience = audience_of(common, arguments, model);
  const Labels labels(common, model.ids.items);
  const Diversity diversity(model, arguments.lists.diversity, labels.names());
  const Index k = arguments.lists.k, candidates = diversity.candidates(k);
  const compiled::Session session = compiled::open(common.machine);
  const Server server = session.trainer.serve(model);
  ListPrinter printer(model.ids.items, labels, {"user", "item", arguments.popular_for_unknown}, common.json);
  const Queries& all = audience.queries;
  const Index count = all.size();
  Index cold = 0, first_cold = 0;
  const auto on_progress = progress_of(common, "ranking");
  for (Index first = 0; first < count && std::cout;) {
    on_progress(1.0 * first / count);
    const Queries queries =
        all.slice(first, std::min<Index>(count - first, lists_at_once(candidates, model)));
    const Rankings lists = diversity.choose(server.recommend(queries, candidates, filter), k);
    for (Index q = 0; q < queries.size(); ++q, ++first) {
      if (queries.is_cold(q) && cold++ == 0) first_cold = first;
      printer.print(audience.names[first], lists, q, queries.is_cold(q));
    }
  }
  printer.finish();
  if (cold > 0 && !arguments.history.empty()) {
    warn("the history has no known item, so these are the popular items; the scores are their counts");
  } else if (cold > 0) {
    warn("popular items, with their counts as scores, for ", counted(cold, "user"),
         " with no known item, such as ", shown(audience.names[first_cold]));
  }
  return 0;
}

}  // namespace drrec::cli
