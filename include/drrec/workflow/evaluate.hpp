#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "drrec/eval/evaluation.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/workflow/detail/command.hpp"

namespace drrec {
namespace detail {

class EvaluateCommand : Command {
 public:
  EvaluateCommand(const workflow::Session& own, const workflow::EvaluateRequest& request)
      : Command(own), request_(request) {
    require_in_range(request);
    Inputs files = inputs(
        {{"`train`", &request.train}, {"`valid`", &request.valid}, {"`test`", &request.test}}, request.items);
    if (request.lists) files.emplace_back("`lists`", *request.lists);
    require_outputs({{"`per_user`", request.per_user, a_table_of_users}}, files);
  }

  DRREC_COLD workflow::Evaluated of_model(TrainedModel saved) {
    require<OptionError>(!request_.train && !request_.valid && !request_.items,
                         "`train`, `valid` and `items` do not go with a model");
    const Recommender server = session.trainer.serve(changed(std::move(saved), request_.changes));
    const TrainedModel& model = server.model();
    if (family_of(model, models) == Family::sequence) family_ = Family::sequence;
    read_like(model, request_.reading, family_);
    ids_ = model.ids;
    const Log log = read_held_out(request_.test, ids_);
    require_unlearned(model.events, model.taken, log, ids_);
    const Holdout test = test_of(model, log, sampled({.validation_in_history = request_.valid_in_history}));
    describe(log_name, test, family_);
    if (request_.lists)
      return scored(evaluate_at(GivenLists{lists_for(test, given_lists())}, test, request_.k), test);
    return scored(evaluate_at(server, test, request_.k, 0, progress("ranking")), test);
  }

  /// With no training data, each test event is truth and the catalogue is not known.
  DRREC_COLD workflow::Evaluated of_lists() {
    require<OptionError>(request_.lists.has_value(), "evaluate needs a model, or `lists`");
    require<OptionError>(!request_.valid_in_history && !request_.changes.popularity_penalty,
                         "`valid_in_history` and `popularity_penalty` do not go with `lists`");
    const bool has_train(request_.train);
    require<OptionError>(has_train || (!request_.valid && !request_.items),
                         request_.valid ? "`valid`" : "`items`", " needs `train`");
    read_by(request_.reading, family_);
    Log log = has_train ? read_training(request_.train, ids_) : Log();
    const auto table = read_table(request_.items, log, ids_);
    const TimedEvents trained = timed_histories(log);
    const Csr train = for_family(family_, trained.items);
    const TimedEvents held =
        request_.valid ? timed_histories(read_held_out(request_.valid, ids_)) : TimedEvents();
    const Csr valid = targets_of(held.items, held.types);
    const TimedEvents events = timed_histories(read_held_out(request_.test, ids_));
    const Csr lists = given_lists();
    const HoldoutOptions rule =
        sampled({.keep_seen = request_.changes.keep_seen.value_or(false),
                 .validation = &valid,
                 .cut_new_users = has_train,
                 .disliked = &log.disliked,
                 .on_offer = on_offer(table, ids_.items, train.cols(), end_of(events.times)),
                 .trained = &trained,
                 .types = &events.types});
    const Holdout test(has_train ? train : Csr(ids_.items.size()), events.items, rule);
    if (has_train) describe(log_name, test, family_);
    Evaluation scores = evaluate_at(GivenLists{lists_for(test, lists)}, test, request_.k);
    for (const auto& metric : NamedValues(scores.summary)) {
      const auto is = [&](const char* name) { return metric.name.starts_with(name); };
      const bool known = is("ndcg") || is("recall") || is("precision") || is("hit") || is("users");
      if (!known && !has_train) scores.summary.set(metric.name, {});
    }
    return scored(scores, test);
  }

 private:
  [[nodiscard]] HoldoutOptions sampled(HoldoutOptions rule) const {
    rule.most_users = request_.eval_users;
    rule.seed = request_.seed;
    return rule;
  }

  DRREC_COLD Csr given_lists() {
    const std::string path = request_.lists.value_or("");
    const Index users = ids_.users.size(), items = ids_.items.size();
    Csr lists = read_lists(path, ids_);
    for (const auto& warning :
         {similar_ids(ids_.users, users, "user"), similar_ids(ids_.items, items, "item")}) {
      if (warning) warn(printable(path), ": ", *warning);
    }
    return lists;
  }

  /// Warns of users with no list, and of entries that are left out.
  Csr lists_for(const Holdout& test, const Csr& lists) {
    Csr ranked = rankable(lists, test);
    Size missing = 0, missing_new = 0, left_out = 0, longest = 0;
    for (Index q = 0; q < ranked.rows(); ++q) {
      const Size given = lists.row(test.users()[q]).size();
      missing += given == 0 ? 1 : 0;
      missing_new += given == 0 && test.queries().users[q] == no_index ? 1 : 0;
      left_out += given - ranked.row(q).size();
      longest = std::max(longest, ranked.row(q).size());
    }
    const std::string cause =
        request_.train && missing_new > 0
            ? "; " + std::to_string(missing_new) +
                  " test users are not in training, and recommend `test` makes their lists"
            : "";
    require(missing < ranked.rows(), request_.lists.value_or(""), ": no user of ", log_name,
            " has a list here; the two files must name users alike", cause);
    if (missing > 0) warn(missing, " of the ", ranked.rows(), " test users have no list, and score 0", cause);
    if (left_out > 0)
      warn("left out ", left_out,
           " entries of the lists: seen items, or items that are not in the training data");
    if (longest < std::ranges::max(request_.k))
      warn("the longest list has ", longest, " items, fewer than `k`");
    summary["users_without_list"] = missing;
    return ranked;
  }

  workflow::Evaluated scored(const Evaluation& scores, const Holdout& test) {
    summary["test"] = json_of(scores.summary);
    summary["evaluation_seconds"] = scores.seconds;
    IdMap users;
    std::vector<Size> truth;
    for (Index q = 0; q < test.queries().size(); ++q) {
      users.add(ids_.users.id(test.users()[q]));
      truth.push_back(test.truth_size(q));
    }
    if (request_.per_user) write_per_user(*request_.per_user, scores, test);
    return {finish(), std::move(users), std::move(truth), scores.each_user};
  }

  DRREC_COLD void write_per_user(const std::string& path, const Evaluation& scores,
                                 const Holdout& test) const {
    AtomicFile file(path);
    file.write("user\ttruth");
    for (const Index k : request_.k) {
      for (const char* name : {"\tndcg@", "\trecall@", "\tprecision@", "\thit@"})
        file.write(name + std::to_string(k));
    }
    for (Index q = 0; q < test.queries().size(); ++q) {
      file.write('\n' + table_field(ids_.users.id(test.users()[q])) + '\t' +
                 std::to_string(test.truth_size(q)));
      for (const std::vector<UserMetrics>& at_k : scores.each_user) {
        const UserMetrics& own = at_k[q];
        for (const double value : {own.ndcg, own.recall, own.precision, own.hit})
          file.write('\t' + shortest(value));
      }
    }
    file.write("\n");
    file.commit();
  }

  const workflow::EvaluateRequest& request_;
  Family family_ = request_.family.value_or(Family::graph);
  Ids ids_;
};

}  // namespace detail

namespace workflow {

/// Scores a model on the request's test events. With `lists`, it scores those in the model's place: on the
/// same users, and without the items that the model could not list.
DRREC_ONCE Evaluated evaluate(const Session& session, TrainedModel model, const EvaluateRequest& request) {
  return detail::EvaluateCommand(session, request).of_model(std::move(model));
}

/// Scores any tool's lists by the same rules.
DRREC_ONCE Evaluated evaluate_lists(const Session& session, const EvaluateRequest& request) {
  return detail::EvaluateCommand(session, request).of_lists();
}

}  // namespace workflow
}  // namespace drrec
