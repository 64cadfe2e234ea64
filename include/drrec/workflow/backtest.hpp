#pragma once

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "drrec/workflow/detail/backtest_plan.hpp"
#include "drrec/workflow/production.hpp"
#include "drrec/workflow/train.hpp"

namespace drrec {
namespace detail {

/// Each period calls `train` or `update` on the log up to its start, which reads the log again. So no filter
/// and no count can let a later event in, and the same commands by hand give the same metrics.
class BacktestCommand : Command {
 public:
  DRREC_COLD BacktestCommand(const workflow::Session& own, const workflow::BacktestRequest& request)
      : Command(own), request_(request) {
    require_in_range(request);
    for (const std::string& path : request.log.paths) {
      std::error_code error;
      require<OptionError>(path != "-" && !std::filesystem::is_other(path, error),
                           "a backtest reads the log again for each period, so save it in a file first");
    }
    Inputs files = inputs({{"the log", &request.log}}, request.items);
    entries_ = BacktestPlan(request, models).entries(files);
    models_ = entries_.size() - request.against.size() - 1;
    require_outputs({{"`report`", request.report, a_report}}, files);
    place_periods();
    inner_.on_note = inner_.on_warning = nullptr;
    inner_.on_summary = nullptr;
    inner_.on_training = nullptr;
    inner_.hooks = {};
  }

  DRREC_COLD workflow::Backtested run() {
    if (session.on_training) session.on_training();
    summary.update({{"model", json_text(entries_[0].name)}, {"metric", sentence("ndcg@", request_.k[0])}});
    for (Index n = 0; n < request_.periods; ++n) {
      const Time start = end_ - (request_.periods - n) * length_;
      note("period ", n + 1, " of ", request_.periods, ", from ", format_time(start));
      replay(start);
    }
    require(users_.size() > 0,
            "no period has an event to predict; give longer periods, or check `until` and `target`");
    for (const Entry& entry : entries_) {
      findings_.contenders.push_back(
          {entry.title, entry.pooled[0].means(request_.k[0]), entry.pooled[0].each_user()});
      for (std::size_t n = 0; n < request_.k.size(); ++n) {
        const Metrics m = entry.pooled[n].means(request_.k[n]);
        for (const auto& [name, value] : {std::pair("ndcg@", m.ndcg),
                                          {"recall@", m.recall},
                                          {"precision@", m.precision},
                                          {"hit@", m.hit}})
          summary["models"][json_text(entry.name)][sentence(name, m.k)] = value;
      }
      if (entry.lists) judge_lists(entry, *entry.lists);
    }
    findings_.on_test = true;
    for (std::size_t n = 1; n < models_; ++n) {
      if (entries_[n].model->keep_seen != entries_[0].model->keep_seen)
        caution(sentence("Only one of ", entries_[0].title, " and ", entries_[n].title,
                         " may list what a user has seen. `keep_seen` lets all do so."));
    }
    findings_.best_sellers = models_;
    findings_.model = entries_[0].model.get();
    findings_.names = names_for(findings_.model->ids.items, findings_.model);
    summary.update({{"users", users_.size()},
                    {"gains", gains_of(findings_.contenders)},
                    {"verdict", json_text(verdict_of(findings_, models).headline)}});
    std::string report = report_html(findings_, models);
    if (request_.report && attempt([&] { write_file(*request_.report, report); }))
      note("wrote the report to ", printable(*request_.report));
    summary["total_seconds"] = clock.seconds();
    return {finish(), std::move(report)};
  }

 private:
  using Entry = BacktestEntry;

  /// Periods of whole days end at midnight in UTC, unless `until` says when.
  DRREC_COLD void place_periods() {
    const workflow::TrainRequest& first = entries_[0].recipe;
    ReadOptions options = first.reading;
    options.min_count = 1;
    read_by(options, models[first.model].family_for(first.family));
    Ids ids;
    times_ = read_training(request_.log, ids).times;
    findings_.data = log_name;
    require(!times_.empty(), log_name, ": a backtest needs times; choose their column with `time_column`");
    std::ranges::sort(times_);
    length_ = std::llround(request_.period * 86400) * one_second;
    const Time unit = length_ % one_day == 0 ? one_day : one_second, last = end_of(times_);
    end_ = options.until.value_or(last - (last % unit + unit) % unit + unit);
    require<OptionError>(static_cast<double>(end_) - 1.0 * request_.periods * static_cast<double>(length_) >
                             static_cast<double>(times_[0]),
                         "the periods leave nothing to train on, since the log runs only from ",
                         format_time(times_[0]), " to ", format_time(last), "; lower `periods` or `period`");
    const Time start = end_ - request_.periods * length_;
    for (Entry& entry : entries_) {
      entry.pooled.resize(request_.k.size());
      if (!entry.path.empty())
        entry.lists = std::make_unique<RivalLists>(entry.path, ids, start, options.date_order);
      if (entry.chosen_until > start)
        caution(sentence("If a search chose the settings of ", entry.title,
                         ", it has seen these periods, which flatters them. Search with `until = ",
                         format_time(start), "`."));
    }
    if (const Time earlier = times_[times_.size() * 9 / 10];
        5 * events_from(end_ - length_) < events_from(earlier - length_))
      caution(sentence("The last period has only ", counted(events_from(end_ - length_), "event"),
                       ". If it is not whole, end the periods earlier with `until`."));
    for (const Json& warning : summary["read"][0]["warnings"])
      told_.insert(kind_of(sentence(log_name, ": ", warning.get<std::string>())));
  }

  [[nodiscard]] Size events_from(Time start) const {
    return std::ranges::lower_bound(times_, start + length_) - std::ranges::lower_bound(times_, start);
  }

  /// A message without its numbers, which change with the period.
  static std::string kind_of(std::string message) {
    std::erase_if(message, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    return message;
  }

  DRREC_COLD void bring_up_to(Time start, Entry& entry) {
    workflow::TrainRequest recipe = entry.recipe;
    recipe.reading.until = start;
    const bool updates = request_.update && entry.model;
    if (updates) {
      recipe.reading.since = entry.knows_until;
      recipe.reading.min_count = 1;
    }
    workflow::Trained trained =
        updates ? workflow::update(inner_, *entry.model, {.events = request_.log, .reading = recipe.reading})
                : workflow::train(inner_, recipe);
    require<Interrupted>(!trained.interrupted, "interrupted before the backtest had ended");
    for (const std::string& warning : trained.warnings) {
      if (told_.insert(kind_of(warning)).second) warn(entry.name, ": ", warning);
    }
    entry.model = std::make_unique<TrainedModel>(std::move(trained.model));
    entry.knows_until = start;
  }

  /// The best sellers among the events that the first model knows. The last tenth of those chooses their
  /// half-life.
  [[nodiscard]] DRREC_COLD TrainedModel best_sellers_beside(const TrainedModel& model, Json& config) const {
    Log log = log_of(model.events);
    log.disliked = model.disliked;
    const bool validates = why_no_timeline(log, model.keep_seen, {}).empty();
    const TrainingSet data(log, &model.ids,
                           {.family = family_of(model, models),
                            .hold_out = validates ? std::optional(Shift::timeline) : std::nullopt,
                            .keep_seen = model.keep_seen,
                            .known_users = true,
                            .table = model.table});
    const BestSellers sellers(session.trainer, data);
    config = config_of(sellers.settings());
    return sellers.on(data.whole());
  }

  /// The period's events, as `evaluate` would read them for the entry's model. `ids` gets their IDs.
  DRREC_COLD TimedEvents events_for(const Entry& entry, Time start, Ids& ids) const {
    ReadOptions options = entry.recipe.reading;
    options.since = start;
    options.until = start + length_;
    options.min_count = 1;
    Command reader(inner_);
    reader.read_like(*entry.model, options);
    ids = entry.model->ids;
    return timed_histories(reader.read_later(request_.log, ids, false));
  }

  DRREC_COLD void replay(Time start) {
    Json& json = summary["periods"].emplace_back(Json{{"start", format_time(start)},
                                                      {"end", format_time(start + length_)},
                                                      {"users", 0},
                                                      {"models", Json::object()},
                                                      {"gains", Json::object()}});
    std::vector<Contender>& scored = findings_.periods.emplace_back(ScoredPeriod{start, {}}).contenders;
    if (events_from(start) == 0) return;
    for (std::size_t n = 0; n < models_; ++n) bring_up_to(start, entries_[n]);
    const TrainedModel& first = *entries_[0].model;
    Ids ids;
    const TimedEvents events = events_for(entries_[0], start, ids);
    const Holdout test = holdout_for(first, events, {});
    if (test.ranked_users() == 0) return;
    if (users_.size() == 0) describe("the first period", test, Family::graph);
    entries_[models_].model =
        std::make_unique<TrainedModel>(best_sellers_beside(first, json["best_sellers"]));
    for (Entry& entry : entries_) {
      Evaluation scores = entry.lists
                              ? entry.lists->scores(first, scored[0].lists, events, ids, start, request_.k)
                              : scores_of(entry, start, test, ids);
      json["models"][json_text(entry.name)] = json_of(scores.summary);
      for (Index q = 0; q < test.queries().size(); ++q) {
        const Index user = users_.add(ids.users.id(test.users()[q]));
        for (std::size_t n = 0; n < request_.k.size(); ++n) entry.pooled[n].add(user, scores.each_user[n][q]);
      }
      scored.push_back(contender(entry.title, std::move(scores), request_.k[0]));
    }
    json.update({{"users", test.ranked_users()}, {"gains", gains_of(scored)}});
    look_closer(findings_, scored, holdout_of_all_items(first, events, ids), ids.items);
    for (Contender& one : scored) one.lists = {};
  }

  /// A later model may have other options, such as `keep_seen`, but must rank the first one's users.
  DRREC_COLD Evaluation scores_of(const Entry& entry, Time start, const Holdout& test, const Ids& ids) const {
    const TrainedModel& model = *entry.model;
    const Recommender server = session.trainer.serve(model);
    if (&entry == entries_.data() || &entry == &entries_[models_])
      return evaluate_at(server, test, request_.k, 0, progress("ranking"));
    Ids own_ids;
    const Holdout own = holdout_for(model, events_for(entry, start, own_ids), {});
    const auto is_same = [](const IdMap& a, const IdMap& b) {
      bool same = a.size() == b.size();
      for (Index n = 0; same && n < a.size(); ++n) same = a.id(n) == b.id(n);
      return same;
    };
    require<OptionError>(is_same(ids.users, own_ids.users) && std::ranges::equal(own.users(), test.users()) &&
                             own.pairs() == test.pairs(),
                         entry.name, " and ", entries_[0].name,
                         " rank different users or events, so they cannot be compared; give them the same "
                         "filters and `target`");
    Evaluation scores = evaluate_at(server, own, request_.k, 0, progress("ranking"));
    // A table of items may number them in another way.
    Csr lists(ids.items.size());
    for (Index q = 0; q < scores.lists.rows(); ++q) {
      std::vector<Index> list;
      for (const Index item : scores.lists.row(q)) {
        const Index number = ids.items.find(own_ids.items.id(item));
        if (number != no_index) list.push_back(number);
      }
      lists.push_row(list);
    }
    scores.lists = std::move(lists);
    return scores;
  }

  DRREC_COLD void judge_lists(const Entry& entry, const RivalLists& lists) {
    for (const std::string& text : lists.cautions(entry.name, entries_[0].title)) caution(text);
    summary["models"][json_text(entry.name)].update(
        {{"users_without_list", lists.unlisted}, {"new_users_without_list", lists.unlisted_new}});
  }

  void caution(const std::string& text) { warn(findings_.cautions.emplace_back(spelled(printable(text)))); }

  /// The first contender's gain over each other. It has no interval if the users are too few.
  [[nodiscard]] DRREC_COLD Json gains_of(const std::vector<Contender>& all) const {
    Json gains = Json::object();
    const bool judged = can_be_judged(all[0]);
    for (std::size_t n = 1; n < all.size(); ++n) {
      const Gain gain = gain_over(all[0], all[n], Watch::ndcg);
      gains[json_text(entries_[n].name)] = {{"mean", gain.mean},
                                            {"low", judged ? Json(gain.low) : Json()},
                                            {"high", judged ? Json(gain.high) : Json()},
                                            {"is_clear", judged && (gain.low > 0 || gain.high < 0)}};
    }
    return gains;
  }

  const workflow::BacktestRequest& request_;
  workflow::Session inner_ = session;  ///< For the commands that it calls, which print nothing.
  std::vector<Entry> entries_;
  std::size_t models_ = 0;   ///< How many of the entries are models.
  std::vector<Time> times_;  ///< Of all events, in rising order.
  Time length_ = 0, end_ = 0;
  IdMap users_;  ///< Those who were ranked in any period.
  std::set<std::string> told_;
  Findings findings_;
};

}  // namespace detail

namespace workflow {

/// Replays the last periods of a log. For each, it trains or updates the models on what came before, and
/// compares the first with the others, with the best sellers and with any other lists.
DRREC_ONCE Backtested backtest(const Session& session, const BacktestRequest& request) {
  return detail::BacktestCommand(session, request).run();
}

}  // namespace workflow
}  // namespace drrec
