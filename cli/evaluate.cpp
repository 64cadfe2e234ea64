#include <algorithm>

#include "commands.hpp"
#include "drrec/eval/evaluation.hpp"
#include "drrec/io/atomic_file.hpp"
#include "drrec/io/log/read_lists.hpp"
#include "drrec/io/log/similar_ids.hpp"
#include "heartbeat.hpp"
#include "metrics_table.hpp"
#include "outputs.hpp"
#include "reading.hpp"
#include "saved_model.hpp"

namespace drrec::cli {
namespace {

/// Another tool's lists, in the shape of a model.
struct GivenLists {
  Csr lists;
  [[nodiscard]] Rankings recommend(const Queries& /*queries*/, Index /*k*/) const { return {lists, {}}; }
};

/// One run of `drrec evaluate`.
class EvaluateRun {
 public:
  EvaluateRun(const CommonArguments& common, const EvaluateArguments& arguments)
      : common_(common), arguments_(arguments) {}

  void of_model() {
    const TrainedModel model = load(arguments_.model);
    Reader reader(common_, arguments_.reading, is_sequence_model(model) || sequence());
    ids_ = model.ids;
    const Holdout test(model.histories, histories(reader.held_out(arguments_.test, ids_).log),
                       sampled(test_options(model, arguments_.valid_in_history)));
    describe(common_, arguments_.test, test, is_sequence_model(model) ? Family::sequence : family());
    const compiled::Session session = compiled::open(common_.machine);
    const Server server = session.trainer.serve(model);
    add_scores(evaluate_at(server, test, common_.k, 0, progress_of(common_, "ranking")), test);
    print(reader);
  }

  /// With no training data, each test event is truth and the catalogue is not known.
  void of_lists(const std::string& path) {
    Reader reader(common_, arguments_.reading, sequence());
    const bool has_train = !arguments_.train.empty();
    const Log log = has_train ? reader.training(arguments_.train, ids_).log : Log();
    const Csr train = sequence() ? histories(log) : histories(log).without_repeats();
    const Csr valid =
        arguments_.valid.empty() ? Csr() : histories(reader.held_out(arguments_.valid, ids_).log);
    const Csr events = histories(reader.held_out(arguments_.test, ids_).log);
    const Index users = ids_.users.size(), items = ids_.items.size();
    const Csr lists = read_lists(path, ids_);
    for (const auto& warning :
         {similar_ids(ids_.users, users, "user"), similar_ids(ids_.items, items, "item")}) {
      if (warning) warn(printable(path), ": ", *warning);
    }
    const HoldoutOptions rule = sampled({.keep_seen = arguments_.model.keep_seen.value_or(false),
                                         .validation = &valid,
                                         .cut_new_users = has_train,
                                         .disliked = &log.disliked});
    const Holdout test(has_train ? train : Csr(ids_.items.size()), events, rule);
    if (has_train) describe(common_, arguments_.test, test, family());
    Evaluation scores = evaluate_at(GivenLists{lists_for(test, lists, path)}, test, common_.k);
    for (const auto& metric : NamedValues(scores.summary)) {
      const auto is = [&](const char* name) { return metric.name.starts_with(name); };
      const bool known = is("ndcg") || is("recall") || is("precision") || is("hit") || is("users");
      if (!known && !has_train) scores.summary.set(metric.name, {});
    }
    add_scores(scores, test);
    print(reader);
  }

 private:
  [[nodiscard]] Family family() const { return arguments_.family.value_or(Family::graph); }
  [[nodiscard]] bool sequence() const { return arguments_.family == Family::sequence; }

  [[nodiscard]] HoldoutOptions sampled(HoldoutOptions rule) const {
    rule.most_users = arguments_.eval_users;
    rule.seed = common_.seed;
    return rule;
  }

  /// Each ranked user's list, without the items that a model of ours could not have put in it.
  Csr lists_for(const Holdout& test, const Csr& lists, const std::string& path) {
    const Csr excluded = test.queries().excluded.as_sets();
    Csr ranked(excluded.cols());
    Size missing = 0, missing_new = 0, left_out = 0, longest = 0;
    for (Index q = 0; q < excluded.rows(); ++q) {
      std::vector<Index> list(lists.row(test.users()[q]).begin(), lists.row(test.users()[q]).end());
      missing += list.empty() ? 1 : 0;
      missing_new += list.empty() && test.queries().users[q] == no_index ? 1 : 0;
      left_out += std::erase_if(list, [&](Index item) {
        return item >= ranked.cols() || std::ranges::binary_search(excluded.row(q), item);
      });
      longest = std::max(longest, std::ssize(list));
      ranked.push_row(list);
    }
    const std::string cause =
        !arguments_.train.empty() && missing_new > 0
            ? "; " + std::to_string(missing_new) +
                  " test users are not in training, and recommend --test makes their lists"
            : "";
    require(missing < ranked.rows(), path, ": no user of ", log_name(arguments_.test),
            " has a list here; the two files must name users alike", cause);
    if (missing > 0) warn(missing, " of the ", ranked.rows(), " test users have no list, and score 0", cause);
    if (left_out > 0)
      warn("left out ", left_out, " entries of the lists: seen items, or items not in --train");
    if (longest < std::ranges::max(common_.k))
      warn("the longest list has ", longest, " items, fewer than --k");
    report_["users_without_list"] = missing;
    return ranked;
  }

  void add_scores(const Evaluation& scores, const Holdout& test) {
    report_["test"] = json_of(summary_ = scores.summary);
    report_["evaluation_seconds"] = scores.seconds;
    if (arguments_.per_user) write_per_user(*arguments_.per_user, scores, test);
  }

  void write_per_user(const std::string& path, const Evaluation& scores, const Holdout& test) const {
    AtomicFile file(path);
    file.write("user\ttruth");
    for (const Index k : common_.k) {
      for (const char* name : {"\tndcg@", "\trecall@", "\tprecision@", "\thit@"})
        file.write(name + std::to_string(k));
    }
    for (Index q = 0; q < test.queries().size(); ++q) {
      file.write('\n' + tsv_field(ids_.users.id(test.users()[q])) + '\t' +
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

  void print(const Reader& reader) {
    report_["read"] = reader.to_json();
    if (common_.json) {
      std::cout << report_.dump() << '\n';
    } else {
      print_table(std::cout, {{"test", summary_}});
    }
  }

  const CommonArguments& common_;
  const EvaluateArguments& arguments_;
  Ids ids_;
  NamedValues summary_;
  Json report_;
};

}  // namespace

int evaluate(const CommonArguments& common, const EvaluateArguments& a) {
  require<OptionError>(a.lists || !a.model.file.empty(), "evaluate needs a model file, or --lists");
  Inputs inputs = inputs_of(common, {{"--train", a.train}, {"--valid", a.valid}, {"--test", a.test}});
  inputs.emplace_back(a.lists ? "--lists" : "the model", a.lists.value_or(a.model.file));
  require_outputs({{"--per-user", a.per_user, a_table_of_users}}, inputs);
  if (a.per_user) outlive_pipes();
  EvaluateRun evaluation(common, a);
  if (a.lists) {
    evaluation.of_lists(*a.lists);
  } else {
    evaluation.of_model();
  }
  return 0;
}

}  // namespace drrec::cli
