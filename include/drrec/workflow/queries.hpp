#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "drrec/serve/explainer.hpp"
#include "drrec/serve/freeze.hpp"
#include "drrec/workflow/detail/command.hpp"

/// The commands that ask a model for lists and for reasons. They add files and warnings to what a
/// `Recommender` and an `Explainer` do.
namespace drrec {
namespace detail {

/// Throws for an ID that the model does not have, and says if it has one that is spelled nearly alike.
DRREC_COLD inline void require_known(const TrainedModel& model, const std::string& id, bool is_user) {
  const IdMap& known = is_user ? model.ids.users : model.ids.items;
  const char* noun = is_user ? "user" : "item";
  if (known.match(id) != no_index) return;
  fail("the model has no ", noun, ' ', shown(id),
       is_user ? "; for someone who was not in training, pass their items with `history`"
               : "; it knows only those of its training data and of `items`",
       Command::near_miss(known, {id}, noun));
}

class ListCommand : Command {
 public:
  DRREC_COLD ListCommand(const workflow::Session& own, TrainedModel model,
                         const workflow::ListRequest& request, const workflow::ModelChanges& changes)
      : Command(own),
        server_(session.trainer.serve(changed(std::move(model), changes))),
        owners_(request.ids) {
    require<OptionError>(request.allow != "-" || request.deny != "-",
                         "standard input can be read only once; name a file for `allow` or `deny`");
    lists_ = {.k = request.k, .diversity = request.diversity, .names = names_for(model_.ids.items, &model_)};
    if (request.allow) {
      lists_.allow = read_id_file(*request.allow, model_.ids.items, "item");
      require(!numbers_of(model_.ids.items, *lists_.allow).empty(), *request.allow,
              ": it names no item of the model, so every list would be empty; check `allow`");
    }
    if (request.deny) lists_.deny = read_id_file(*request.deny, model_.ids.items, "item");
    for (const std::string& test : request.only) lists_.only.push_back(parse_where(test, "only"));
    if (!lists_.only.empty() && server_.for_history({}, {.k = 1, .only = lists_.only}).items.empty())
      warn("no item passes `only`, so every list is empty; check its values");
  }

  DRREC_COLD workflow::Result similar(const workflow::ListRequest& request, const workflow::ListSink& sink) {
    require<OptionError>(request.ids.empty() || !request.all, "IDs do not go with `all`");
    name_owners(request, false);
    in_batches(sink, [&](Index first, Index count) {
      return server_.similar_to_each(some_owners(first, count), lists_);
    });
    return finish();
  }

  DRREC_COLD workflow::Result recommend(const workflow::RecommendRequest& request,
                                        const workflow::ListSink& sink) {
    require<OptionError>(std::ranges::count(std::array{!request.ids.empty(), request.all,
                                                       !request.history.empty() && request.ids.empty(),
                                                       bool(request.histories), bool(request.test)},
                                            true) == 1,
                         "name the users in one way: by IDs, `all`, `history`, `histories` or `test`; only "
                         "IDs go with `history`");
    require<OptionError>(!request.valid_in_history || request.test, "`valid_in_history` needs `test`");
    if (!request.test && !request.histories) require_no_reading(request.reading);
    lists_.popular_for_unknown = request.popular_for_unknown;
    if (request.test || request.histories) {
      if (request.test) read_like(model_, request.reading);
      if (request.histories) read_by(request.reading, Family::sequence);
      const Queries all = request.test ? test_users(request) : users_of(request.histories);
      in_batches(sink, [&](Index first, Index count) {
        return server_.for_queries(all.slice(first, count), lists_);
      });
    } else if (!request.history.empty()) {
      name_owners(request, true);
      if (owners_.empty()) owners_ = {"-"};
      in_batches(sink, [&](Index first, Index count) {
        std::vector<Recommendations> lists;
        for (const std::string& user : some_owners(first, count))
          lists.push_back(server_.for_person(
              {request.ids.empty() ? std::nullopt : std::optional(user), request.history}, lists_));
        return lists;
      });
    } else {
      name_owners(request, true);
      in_batches(sink, [&](Index first, Index count) {
        return server_.for_users(some_owners(first, count), lists_);
      });
    }
    if (!cold_.empty() && !request.history.empty()) {
      warn("the history has no known item, so these are the popular items, scored by their events");
    } else if (!cold_.empty()) {
      warn("popular items, scored by their events, for ", counted(std::ssize(cold_), "user"),
           " with no known item, such as ", shown(owners_[cold_.front()]));
    }
    return finish();
  }

 private:
  void name_owners(const workflow::ListRequest& request, bool are_users) {
    const IdMap& all = are_users ? model_.ids.users : model_.ids.items;
    for (const std::string& id : owners_) {
      if (!lists_.popular_for_unknown) require_known(model_, id, are_users);
    }
    for (Index n = 0; request.all && n < all.size(); ++n) owners_.emplace_back(all.id(n));
  }

  [[nodiscard]] std::vector<std::string> some_owners(Index first, Index count) const {
    return {owners_.begin() + first, owners_.begin() + first + count};
  }

  DRREC_COLD Queries test_users(const workflow::RecommendRequest& request) {
    Ids ids = model_.ids;
    const Log log = read_held_out(request.test, ids);
    const Holdout test = test_of(model_, log, {.validation_in_history = request.valid_in_history});
    lists_.now = end_of(log.times);
    for (const Index user : test.users()) owners_.emplace_back(ids.users.id(user));
    return test.queries();
  }

  /// A history has one set of weights, so it takes the shortest half-life among the parts that read it.
  DRREC_COLD Queries users_of(const LogSource& source) {
    Ids ids{{}, model_.ids.items};
    const Log log = read_held_out(source, ids, true);
    TimedEvents events = timed_histories(log);
    events.types = typed_like(model_.events.types, events.types, log.size());
    const std::vector<double> half_lives =
        events.times.empty() ? std::vector{no_decay} : half_lives_of(model_);
    if (half_lives.front() != half_lives.back())
      warn("the model's parts have different half-lives, and these histories are weighted by the shortest");
    const std::vector<float> weights = event_weights(events, {half_lives.front()});
    const Csr shape(model_.items(), std::vector<Index>(Size{log.user_count} + 1), std::vector<Index>());
    const Csr known = cut_to(shape, {&events.items}), disliked = cut_to(shape, {&log.disliked});
    const Csr targets = targets_of(events.items, events.types), seen = cut_to(shape, {&targets});
    Queries queries = Queries::over(model_.items());
    for (Index user = 0; user < log.user_count; ++user) {
      std::vector<Index> left_out(disliked.row(user).begin(), disliked.row(user).end());
      if (!model_.keep_seen) left_out.insert(left_out.end(), seen.row(user).begin(), seen.row(user).end());
      queries.add(no_index, known.row(user), left_out);
      owners_.emplace_back(ids.users.id(user));
    }
    for (Index e = 0; e < log.size(); ++e) {
      if (events.items.columns()[e] >= model_.items()) continue;
      if (!weights.empty()) queries.weights.push_back(weights[e]);
      if (!events.types.of_event.empty()) queries.types.push_back(events.types.of_event[e]);
    }
    if (ids.items.size() > model_.items())
      warn("left out ", counted(ids.items.size() - model_.items(), "item"),
           " that the model does not know, such as ", shown(ids.items.id(model_.items())));
    return queries;
  }

  /// Makes few lists at a time, so that memory stays small however many there are.
  DRREC_COLD void in_batches(
      const workflow::ListSink& sink,
      const std::function<std::vector<Recommendations>(Index first, Index count)>& lists_of) {
    const Index ranked = Diversity(model_, lists_.diversity, lists_.names).candidates(lists_.k),
                count = to_index("lists", std::ssize(owners_));
    const Index at_once = std::clamp((1 << 20) / std::clamp(model_.items(), 1, std::max(ranked, 1)), 1, 8192);
    for (Index first = 0; first < count;) {
      progress("ranking")(1.0 * first / count);
      for (const Recommendations& list : lists_of(first, std::min(at_once, count - first))) {
        warn_of_unknown(model_, list.unknown_items);
        if (list.popular) cold_.push_back(first);
        if (!sink(owners_[first++], list)) return;
      }
    }
  }

  Recommender server_;
  const TrainedModel& model_ = server_.model();
  Request lists_;
  std::vector<std::string> owners_;
  std::vector<Index> cold_;  ///< The owners who got the popular items.
};

}  // namespace detail

namespace workflow {

/// Gives `sink` the best items for each user that the request names.
DRREC_ONCE Result recommend(const Session& session, TrainedModel model, const RecommendRequest& request,
                            const ListSink& sink) {
  return detail::ListCommand(session, std::move(model), request, request.changes).recommend(request, sink);
}

/// Gives `sink` the items most like each that the request names.
DRREC_ONCE Result similar(const Session& session, TrainedModel model, const ListRequest& request,
                          const ListSink& sink) {
  return detail::ListCommand(session, std::move(model), request, {}).similar(request, sink);
}

/// Gives `sink` the best users for each item that the request names.
DRREC_ONCE DRREC_COLD Result audience(const Session& session, TrainedModel model,
                                      const AudienceRequest& request, const ListSink& sink) {
  detail::Command command(session);
  const Recommender server = session.trainer.serve(command.changed(std::move(model), request.changes));
  for (const std::string& item : request.ids) detail::require_known(server.model(), item, false);
  for (const std::string& item : request.ids) {
    if (!sink(item, server.audience(item, {.k = request.k}))) break;
  }
  return command.finish();
}

/// A score for each row of a file of users and items.
DRREC_ONCE DRREC_COLD PairScores score(const Session& session, TrainedModel model,
                                       const ScoreRequest& request) {
  detail::Command command(session);
  const Recommender server = session.trainer.serve(command.changed(std::move(model), request.changes));
  Pairs pairs = read_pairs(request.pairs);
  for (const bool of_users : {true, false}) {
    const IdMap& known = of_users ? server.model().ids.users : server.model().ids.items;
    const char* noun = of_users ? "user" : "item";
    std::vector<std::string> unknown;
    detail::numbers_of(known, of_users ? pairs.users : pairs.items, &unknown);
    if (unknown.empty()) continue;
    command.warn(of_users && request.popular_for_unknown ? "the item's popularity is the score of "
                                                         : "there is no score for ",
                 strings::counted(std::ssize(unknown), "row"), " whose ", noun,
                 " the model does not know, such as ", strings::shown(unknown.front()),
                 detail::Command::near_miss(known, unknown, noun));
  }
  std::vector<float> scores =
      server.score_pairs(pairs.users, pairs.items, {.popular_for_unknown = request.popular_for_unknown});
  return {command.finish(), std::move(pairs), std::move(scores)};
}

/// Says which items of a history gave an item its score. For an encoder of your own, pass your
/// `Registry<Cpu>`'s.
DRREC_ONCE DRREC_COLD Result explain(const Session& session, TrainedModel saved,
                                     const ExplainRequest& request,
                                     const Encoders<Cpu>& encoders = built_in_encoders<Cpu>()) {
  detail::Command command(session);
  const TrainedModel model = command.changed(std::move(saved), request.changes);
  command.names_for(model.ids.items, &model);
  detail::require_known(model, request.item, false);
  if (request.user) detail::require_known(model, *request.user, true);
  const Explanation why =
      Explainer(model, encoders).for_person({request.user, request.history}, request.item);
  command.warn_of_unknown(model, why.unknown_items);
  if (why.popular) command.warn("the history has no known item, so the score is the item's popularity");
  if (why.left_out) command.note("lists leave this item out, because it was picked before or rated too low");
  command.summary = detail::json_of_why(why, request.item, command.names.get());
  return command.finish();
}

}  // namespace workflow
}  // namespace drrec
