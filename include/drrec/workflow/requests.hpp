#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "drrec/data/event_selection.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/workflow/session.hpp"

/// What each command is asked to do. A member is the program's flag of the same name, which docs/cli.md
/// describes. One that is empty was not given.
namespace drrec::workflow {

/// For `inspect`.
struct InspectRequest {
  LogSource log = {};        ///< What to describe.
  ReadOptions reading = {};  ///< How to read it.
  ItemsSource items = {};    ///< A table of items to describe, beside the log or alone.
};

/// For `split`.
struct SplitRequest {
  LogSource log = {};                   ///< What to split.
  ReadOptions reading = {};             ///< How to read it.
  std::optional<Shift> shift = {};      ///< By default `random`, or with `at`, `timeline`.
  std::optional<Time> at = {};          ///< The time at which the test begins.
  Family family = Family::graph;        ///< For `sequence`, the random shift draws users and not pairs.
  std::uint64_t seed = 1;               ///< Of all random choices.
  std::optional<std::string> out = {};  ///< A folder for the three parts.
};

/// For `train`.
struct TrainRequest {
  std::string model = {};                  ///< The name of a model or a preset.
  Settings settings = {};                  ///< Its options.
  LogSource train = {};                    ///< The events to train on.
  LogSource valid = {};                    ///< For stopping early.
  LogSource test = {};                     ///< Only scored at the end.
  ReadOptions reading = {};                ///< How to read the three.
  std::optional<Shift> shift = {};         ///< How to hold out data, with neither `valid` nor `epochs`.
  std::optional<Family> family = {};       ///< For a model of either.
  std::optional<bool> keep_seen = {};      ///< Whether lists keep seen items. By default the model decides.
  bool valid_in_history = false;           ///< In the test, a history ends with its validation events.
  std::optional<Index> epochs = {};        ///< Exactly this many, or with `valid` at most.
  std::optional<Index> eval_every = {};    ///< The epochs between validations.
  std::optional<Index> patience = {};      ///< Stop after this many validations with no gain.
  Index eval_users = 20000;                ///< The most users that validation ranks.
  std::vector<Index> k = {20};             ///< The list lengths to score.
  std::uint64_t seed = 1;                  ///< Of all random choices.
  std::optional<std::string> out = {};     ///< Where to save the model.
  std::optional<std::string> report = {};  ///< Where to write an HTML report.
  std::optional<std::string> checkpoint = {};  ///< Where to keep the state of training.
  bool resume = false;                         ///< Go on from the checkpoint, if there is one.
  ItemsSource items = {};                      ///< What the items are.
  bool no_tune = false;                        ///< Leave the options that are not given at their defaults.
};

/// For `search`, which is the program's `auto`.
struct SearchRequest {
  LogSource log = {};                    ///< The events to train on.
  LogSource valid = {};                  ///< In place of holding some out.
  LogSource test = {};                   ///< Only scored at the end.
  ReadOptions reading = {};              ///< How to read the three.
  std::optional<Shift> shift = {};       ///< How to hold out validation data. By default the log decides.
  std::optional<Family> family = {};     ///< By default that of `models`, or the one that suits the shift.
  double budget = 600;                   ///< The seconds for the whole call.
  Index trials = 1000;                   ///< The most trials.
  std::vector<std::string> models = {};  ///< Those that may win. By default all of the family.
  std::optional<Index> dim = {};         ///< A fixed width for the vectors.
  std::optional<Index> max_dim = {};     ///< The largest width that is searched.
  bool keep_seen = false;                ///< Whether lists keep seen items.
  bool valid_in_history = false;         ///< In the test, a history ends with its validation events.
  Index eval_users = 20000;              ///< The most users that validation ranks.
  std::vector<Index> k = {20};           ///< The list lengths to score.
  std::uint64_t seed = 1;                ///< Of all random choices.
  /// A folder for the model, its configuration, the trials and the report.
  std::optional<std::string> out = {};
  ItemsSource items = {};  ///< What the items are.
};

/// For `backtest`.
struct BacktestRequest {
  LogSource log = {};  ///< It must have times, and is read several times for each period.
  /// The models to replay. The first is compared with all others. Of each, the logs, `until`, `k` and the
  /// outputs are not used.
  std::vector<TrainRequest> models = {};
  std::vector<std::string> model_config = {};  ///< More of them, as files of the flags of `train`.
  std::vector<std::string> model = {};         ///< More of them, by name, with no options.
  Index periods = 4;                           ///< How many are replayed, at the end of the log.
  double period = 7;                           ///< The days in each.
  bool update = false;                         ///< Train for the first period alone, and then update.
  std::vector<std::string> against = {};       ///< Other lists, each as "NAME=FILE".
  ReadOptions reading = {};                    ///< How to read the log. It overrides the models' own.
  ItemsSource items = {};                      ///< What the items are. It overrides the models' own.
  std::vector<Index> k = {20};                 ///< The list lengths to score. Gains are in NDCG at the first.
  std::optional<std::uint64_t> seed = {};      ///< It overrides the models' own.
  std::optional<std::string> report = {};      ///< Where to write an HTML report.
  std::optional<bool> keep_seen = {};  ///< Whether lists keep seen items. It overrides the models' own.
};

/// What a call may change of a saved model. What is empty stays as it was trained.
struct ModelChanges {
  std::optional<bool> keep_seen = {};             ///< Whether lists keep seen items.
  std::optional<double> popularity_penalty = {};  ///< The option of that name.
};

/// For `evaluate`.
struct EvaluateRequest {
  LogSource test = {};                                   ///< The events to score against.
  ReadOptions reading = {};                              ///< How to read the logs.
  ModelChanges changes = {};                             ///< For this evaluation.
  std::optional<Family> family = {};                     ///< For lists, or a model of either.
  bool valid_in_history = false;                         ///< A history ends with its validation events.
  Index eval_users = std::numeric_limits<Index>::max();  ///< Rank a seeded sample of at most this many.
  std::vector<Index> k = {20};                           ///< The list lengths to score.
  std::uint64_t seed = 1;                                ///< Of the sample.
  std::optional<std::string> per_user = {};              ///< Where to write each user's metrics.
  std::optional<std::string> lists = {};                 ///< The file of any lists to score.
  LogSource train = {};    ///< For lists: it gives the catalogue and the seen items.
  LogSource valid = {};    ///< For lists: its items count as seen too.
  ItemsSource items = {};  ///< For lists: more items of the catalogue.
};

/// For `similar`, and a part of a `RecommendRequest`.
struct ListRequest {
  std::vector<std::string> ids = {};      ///< The users or the items that get a list.
  bool all = false;                       ///< In place of those, all of the model's.
  Index k = 20;                           ///< The length of a list.
  std::optional<std::string> allow = {};  ///< A file of the only items to list.
  std::optional<std::string> deny = {};   ///< A file of items never to list.
  double diversity = 0;                   ///< As in `Request`.
  std::vector<std::string> only = {};     ///< Tests on the model's table, such as "category=Horror".
};

/// For `recommend`. Give exactly one of `ids`, `all`, `history`, `histories` and `test`, or `ids` with
/// `history`.
struct RecommendRequest : ListRequest {
  std::vector<std::string> history =
      {};                            ///< Anyone's items, or what the users have picked since, oldest first.
  LogSource histories = {};          ///< Each user in it is served from it alone.
  LogSource test = {};               ///< Its users get the lists that `evaluate` scores.
  ReadOptions reading = {};          ///< How to read those two.
  ModelChanges changes = {};         ///< For these lists.
  bool popular_for_unknown = false;  ///< As in `Request`.
  bool valid_in_history = false;     ///< For `test`: a history ends with its validation events.
};

/// Takes each list as it is made, with its user or its item. False stops the call.
using ListSink = std::function<bool(std::string_view owner, const Recommendations&)>;

/// For `audience`.
struct AudienceRequest {
  std::vector<std::string> ids = {};  ///< The items that get a list of users.
  Index k = 20;                       ///< The length of a list.
  ModelChanges changes = {};          ///< For these lists.
};

/// For `score`.
struct ScoreRequest {
  std::string pairs = {};            ///< A file with a user and an item in each row.
  bool popular_for_unknown = false;  ///< As in `Recommender::score_pairs`.
  ModelChanges changes = {};         ///< For these scores.
};

/// For `explain`.
struct ExplainRequest {
  std::string item = {};                  ///< The item whose score is explained.
  std::optional<std::string> user = {};   ///< A user of the training data.
  std::vector<std::string> history = {};  ///< What they have picked since, or anyone's items, oldest first.
  ModelChanges changes = {};              ///< For this score.
};

/// For `export_files`.
struct ExportRequest {
  std::string out = {};       ///< The folder for the vectors and the IDs.
  bool seen = false;          ///< Also write each user's seen items.
  ModelChanges changes = {};  ///< For these vectors.
  int threads = 0;            ///< As in `CpuOptions`.
};

/// For `update`.
struct UpdateRequest {
  LogSource events = {};                ///< The new ones.
  ReadOptions reading = {};             ///< How to read them.
  std::optional<Index> epochs = {};     ///< Of the warm training.
  std::optional<double> lr = {};        ///< Its learning rate.
  std::optional<std::string> out = {};  ///< Where to save the model.
  bool force = false;                   ///< As in `UpdateOptions`.
  ItemsSource items = {};               ///< Items to add or to change. With those, there need be no events.
  std::optional<double> max_age = {};   ///< As in `UpdateOptions`.
};

/// For `forget`, which removes the events that match all selectors that are given.
struct ForgetRequest {
  EventSelection selection = {};              ///< The selectors.
  std::optional<std::string> users = {};      ///< A file that gives the selection's users, one on each line.
  std::optional<std::string> item_list = {};  ///< The same for its items.
  std::vector<std::string> events_dir = {};   ///< Servers' folders, which lose those events too.
  std::optional<std::string> out = {};        ///< Where to save the model.
};

/// For `drift`.
struct DriftRequest {
  LogSource events = {};                   ///< The new ones.
  ReadOptions reading = {};                ///< How to read them.
  double least_shift = 0.05;               ///< As in `DriftOptions`.
  Index eval_users = 20000;                ///< The most users that are ranked for the accuracy.
  std::uint64_t seed = 1;                  ///< Of all random choices.
  bool by_week = false;                    ///< Measure each week too, and make the report.
  std::optional<std::string> report = {};  ///< Where to write that. It implies `by_week`.
};

}  // namespace drrec::workflow
