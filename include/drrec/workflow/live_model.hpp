#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "drrec/core/stopwatch.hpp"
#include "drrec/io/journal/detail/journal_log.hpp"
#include "drrec/io/json_queries.hpp"
#include "drrec/io/schema.hpp"
#include "drrec/io/store/load_model.hpp"
#include "drrec/serve/detail/recent_events.hpp"

namespace drrec {

/// For a `LiveModel`.
struct LiveOptions {
  /// Makes a `Recommender` that threads can share.
  std::function<Recommender(TrainedModel)> serve;
  Encoders<Cpu> encoders;  ///< Those that `serve` uses.
  std::optional<std::filesystem::path> events_dir =
      {};  ///< The folder of its `Journal`. With none, it takes no events.
  std::shared_ptr<const ItemNames> names = {};  ///< To show in place of the model's own.
};

/// A model file as a server holds it. It follows the file when that is replaced, and counts the events that
/// the file has not learned from yet. Any number of threads may call it at once.
class LiveModel {
 public:
  /// Throws if the file, or the folder of events, cannot be read.
  DRREC_COLD LiveModel(std::filesystem::path path, LiveOptions options)
      : path_(std::move(path)), options_(std::move(options)) {
    seen_ = stamps();
    TrainedModel model = load_model(path_);
    if (options_.events_dir) journal_.emplace(*options_.events_dir);
    seen_.second = stamps().second;
    take_up(std::move(model));
  }

  /// Takes up the file if it has changed, or if events were purged, and returns whether it did. If it throws,
  /// the old model stays, and the same file is tried again only after half a minute.
  DRREC_COLD bool refresh() {
    const std::scoped_lock lock(refreshing_);
    const auto now = stamps();
    if (std::exchange(seen_, now) == now && !(failed_ && failed_->seconds() > 30)) return false;
    failed_.emplace();
    take_up(load_model(path_));
    failed_.reset();
    return true;
  }

  /// As `JsonQueries::answer`, with each user's latest events.
  [[nodiscard]] std::string answer(std::string_view query, std::string_view request) const {
    const std::shared_ptr<const Served> served = current();
    if (!journal_) return served->queries.answer(query, request);
    return served->queries.answer(query, request, [&](Person& person) { served->recent.complete(person); });
  }

  /// Takes {"events": [...]}, and returns their number once they are on the disk. It takes all or none, and
  /// throws `OptionError` for a fault in them.
  DRREC_COLD Size accept(std::string_view request) {
    if (!journal_) detail::fail<NotFound>("this server takes no events; start it with `events_dir`");
    const std::vector<JournalEvent> events = events_in(detail::JsonFields::parse(request));
    const std::scoped_lock lock(writing_);
    journal_->append(events);
    const std::shared_ptr<Served> served = current();
    for (const JournalEvent& event : events) served->add(event);
    return std::ssize(events);
  }

  /// The model that answers now.
  [[nodiscard]] std::shared_ptr<const TrainedModel> model() const {
    const std::shared_ptr<const Served> served = current();
    return {served, &served->queries.recommender().model()};
  }

  /// How many events it holds in memory.
  [[nodiscard]] Size recent_events() const { return current()->recent.size(); }

 private:
  struct Served {
    Served(TrainedModel model, const LiveOptions& options)
        : rules(reading_like(model.reading)),
          queries(options.serve(std::move(model)), options.encoders, options.names),
          recent(queries.recommender().model(), {}) {}

    void add(const JournalEvent& event) {
      if (rules.use_of(event) == detail::EventRules::Use::event)
        recent.add(event.user, event.item, event.type);
    }

    detail::EventRules rules;
    JsonQueries queries;
    detail::RecentEvents recent;
  };

  [[nodiscard]] std::shared_ptr<Served> current() const {
    const std::scoped_lock lock(swapping_);
    return served_;
  }

  [[nodiscard]] std::pair<detail::FileStamp, detail::FileStamp> stamps() const {
    return {detail::stamp_of(path_),
            journal_ ? detail::stamp_of(journal_->folder() / detail::journal_marker) : detail::FileStamp()};
  }

  DRREC_COLD void take_up(TrainedModel model) {
    Size position = journal_ ? static_cast<Size>(model.journals.number_or(journal_->id(), 0)) : 0;
    auto next = std::make_shared<Served>(std::move(model), options_);
    const auto replay = [&] {
      if (!journal_) return;
      position = read_journal(journal_->folder(), position,
                              [&](const JournalEvent& event) { return next->add(event), true; });
    };
    replay();
    // Only the events that arrived meanwhile keep new ones waiting.
    const std::scoped_lock no_events(writing_);
    replay();
    if (journal_) journal_->skip_past(position);
    const std::scoped_lock lock(swapping_);
    served_.swap(next);
  }

  DRREC_COLD static std::vector<JournalEvent> events_in(const nlohmann::json& request) {
    constexpr Size most_events = 1000, longest_id = 256;
    const nlohmann::json* all = detail::JsonFields(request, {"events"}).list("events", most_events);
    if (all == nullptr) detail::fail<OptionError>("`events` is missing");
    std::vector<JournalEvent> events;
    for (const nlohmann::json& one : *all) {
      const detail::JsonFields fields(one, {"user", "item", "time", "event", "weight"});
      const auto id = [&](const char* key) {
        std::string text = fields.needed(key);
        detail::require<OptionError>(std::ssize(text) <= longest_id, '`', key, "` may have at most ",
                                     longest_id, " bytes");
        detail::require<OptionError>(!text.empty() && !detail::is_word_for_none(text), '`', key, "` is ",
                                     strings::shown(text), ", which stands for no ID; leave such events out");
        return text;
      };
      const std::optional<std::string> time = fields.text("time");
      events.push_back({id("user"), id("item"), time ? parse_time(*time) : detail::time_now(),
                        detail::type_name(fields.text("event").value_or("")),
                        fields.number("weight", 1, 0, detail::largest_option)});
      // What is acknowledged must be readable.
      detail::require<OptionError>(detail::any_time(format_time(events.back().time)) == events.back().time,
                                   "`time` must lie between the years 1 and 9999");
    }
    return events;
  }

  std::filesystem::path path_;
  LiveOptions options_;
  std::optional<Journal> journal_;
  std::pair<detail::FileStamp, detail::FileStamp> seen_;
  std::optional<Stopwatch> failed_;
  std::shared_ptr<Served> served_;
  mutable std::mutex swapping_;
  std::mutex refreshing_, writing_;
};

}  // namespace drrec
