#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "drrec/cluster/detail/divided_split.hpp"
#include "drrec/cluster/detail/file_shares.hpp"
#include "drrec/cluster/detail/remarks.hpp"
#include "drrec/core/detail/random.hpp"

namespace drrec::cluster {

/// Reads logs on several ranks. Each reads a share of the bytes, and ends up with the events of its own
/// users. Taken rank by rank, a log's new users are in the order in which `read_logs` would number them, and
/// the items have the same numbers as there.
class LogReader {
 public:
  /// Use one reader for all logs of a data set, because it remembers which rank has each user.
  explicit LogReader(const Ranks& ranks) : ranks_(ranks), dealer_(ranks) {}

  /// As `read_logs`. `ids` gains this rank's new users and all new items. Start with no IDs, pass the same
  /// ones for each log, and read the training log first. The report is that of all ranks.
  LogFile read(const std::vector<std::filesystem::path>& paths, Ids& ids, const ReadOptions& options = {}) {
    if (!ranks_.several()) return read_logs(paths, ids, options);
    LogFile file;
    ranks_.together([&] {
      detail::check(options);
      const std::vector<std::filesystem::path> files = log_files(paths);
      const detail::NamedFile name = detail::name_of_log(paths);
      detail::RawLog raw = read_share(files, name, options, file.report);
      detail::PlacedLog log = placed(std::move(raw.log), file.report);
      log.file_ends.resize(files.size(), log.size());
      const std::vector<Index> ends = ranks_.sums(std::exchange(log.file_ends, {}));
      const Index known_users = homes_.size(), known_items = ids.items.size();
      detail::check_odd_ids(name, raw.ids.users, "user", options.keep_all_rows, file.report.warnings);
      const IdMap items = send_home(log, std::exchange(raw.ids, {}));
      file.report.overlap = drop_overlap(log, ends);
      file.report.removed_by_min_count = keep_k_core(log, options.min_count);
      detail::check_odd_ids(name, items, "item", options.keep_all_rows, file.report.warnings);
      detail::check_join(name, options, homes_, known_users, log.users, {}, "user", file.report);
      join_reports(file.report, files.size());
      file.report.file = name.name();
      detail::report_losses(name, options, ranks_.sum<Size>(log.size()), file.report);
      log = dealer_.deal(std::move(log), homes_, items, ids);
      log.splitter = std::make_shared<detail::DividedSplitter>(ranks_, std::exchange(log.places, {}));
      file.log = std::move(log);
      file.log.disliked = dealer_.sets_of(dislikes_at_home(raw, ids.items), ids);
      std::vector<Index> used(items.size());
      for (Index n = 0; n < items.size(); ++n) used[n] = ids.items.find(items.id(n));
      std::erase(used, no_index);
      detail::check_join(name, options, ids.items, known_items, used, {}, "item", file.report);
    });
    return file;
  }

 private:
  detail::RawLog read_share(const std::vector<std::filesystem::path>& files, const detail::NamedFile& name,
                            const ReadOptions& options, ReadReport& report) const {
    const std::vector<detail::FilePart> parts = detail::FileShares(ranks_, files, options).parts();
    detail::LogBuilder log(name, options, report);
    detail::read_parts(files, parts, options, log, report);
    return std::move(log).take(ranks_);
  }

  detail::PlacedLog placed(Log own, ReadReport& report) const {
    detail::PlacedLog log{std::move(own)};
    const detail::Run events = ranks_.run_of(log.size());
    detail::to_index("the log's events", events.total);
    log.places.resize(log.size());
    std::iota(log.places.begin(), log.places.end(), static_cast<Index>(events.first));
    const Size largest = ranks_.largest<Size>(log.size());
    if (largest > 1'000'000 && largest * ranks_.size() > events.total * 3 / 2) {
      report.warnings.push_back(strings::sentence("one rank had to read ", largest, " of the ", events.total,
                                                  " events; gzipped and MatrixMarket files are shared out "
                                                  "whole, so give more files, or plain tables"));
    }
    return log;
  }

  /// Each user has a home rank, chosen by a hash of their ID, which collects their events before the users
  /// are divided among the ranks. IDs that differ only in spelling share a home, so that it can warn of them.
  [[nodiscard]] std::vector<Index> homes_of(const IdMap& users) const {
    std::vector<Index> homes(users.size());
    for (Index user = 0; user < users.size(); ++user) {
      const detail::Random mixed(std::hash<std::string>()(detail::loose_id(users.id(user))),
                                 detail::Purpose::split);
      homes[user] = mixed.below(0, ranks_.size());
    }
    return homes;
  }

  /// The number that `number_at_home` gives each of `users`, on the rank that is their home.
  std::vector<Index> numbers_at(const std::vector<Index>& homes, const IdMap& users,
                                const std::function<Index(std::string_view)>& number_at_home) const {
    detail::Route route(ranks_, homes);
    std::vector<Index> numbers;
    detail::each_text(route.send_texts([&](Index user) { return users.id(user); }),
                      [&](std::string_view id) { numbers.push_back(number_at_home(id)); });
    return route.reply(numbers);
  }

  /// Afterwards the users of `log` are those of `homes_`, and its items those of the returned map.
  IdMap send_home(detail::PlacedLog& log, Ids named) {
    IdMap items;
    std::vector<char> own;
    for (Index item = 0; item < named.items.size(); ++item) detail::pack_text(own, named.items.id(item));
    std::vector<Index> numbers;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      detail::each_text(ranks_.broadcast<char>(own, rank), [&](std::string_view id) {
        const Index number = items.add(id);
        if (rank == ranks_.rank()) numbers.push_back(number);
      });
    }
    for (Index& item : log.items) item = numbers[item];

    const std::vector<Index> homes = homes_of(named.users);
    numbers = numbers_at(homes, named.users, [&](std::string_view id) { return homes_.add(id); });
    named = {};
    detail::send_events(ranks_, log, homes, numbers);
    log.user_count = homes_.size();
    log.item_count = items.size();
    return items;
  }

  detail::PlacedLog dislikes_at_home(detail::RawLog& raw, const IdMap& items) const {
    detail::PlacedLog dislikes{std::move(raw.dislikes)};
    const Ids& own = raw.disliked_ids;
    const std::vector<Index> homes = homes_of(own.users);
    const std::vector<Index> numbers =
        numbers_at(homes, own.users, [&](std::string_view id) { return homes_.find(id); });
    for (Index& item : dislikes.items) item = items.find(own.items.id(item));
    dislikes.places.resize(dislikes.size());
    detail::send_events(ranks_, dislikes, homes, numbers);
    return dislikes;
  }

  /// Removes users and items with fewer than k neighbours, in rounds. Returns how many of its events went.
  Size keep_k_core(detail::PlacedLog& log, Index k) const {
    if (k <= 1) return 0;
    const std::vector<Index> first = detail::first_of_pair(log);
    std::vector<Index> pairs, user_degrees, item_degrees;
    for (Index e = 0; e < log.size(); ++e) {
      if (first[e] == e) pairs.push_back(e);
    }
    const auto leaves = [&](Index e) {
      return user_degrees[log.users[e]] < k || item_degrees[log.items[e]] < k;
    };
    do {
      user_degrees.assign(log.user_count, 0);
      item_degrees.assign(log.item_count, 0);
      for (const Index e : pairs) {
        ++user_degrees[log.users[e]];
        ++item_degrees[log.items[e]];
      }
      ranks_.reduce(item_degrees);
    } while (ranks_.any(std::erase_if(pairs, leaves) > 0));
    return remove(log, leaves);
  }

  /// `ends` has the place at which each file ends.
  Size drop_overlap(detail::PlacedLog& log, const std::vector<Index>& ends) const {
    for (const Index end : ends)
      log.file_ends.push_back(
          static_cast<Index>(std::ranges::lower_bound(log.places, end) - log.places.begin()));
    const std::vector<bool> known = detail::overlap_of_files(log);
    log.file_ends.clear();
    return ranks_.any(std::ranges::count(known, true) > 0) ? remove(log, [&](Index e) { return known[e]; })
                                                           : 0;
  }

  /// Closes the gaps in the places, and returns how many of this rank's events went.
  Size remove(detail::PlacedLog& log, const std::function<bool(Index)>& leaves) const {
    const Index before = log.size();
    log.keep([&](Index e) { return !leaves(e); });
    const std::vector<Size> places =
        detail::sums_before(ranks_, log.places, std::vector<Size>(log.size(), 1));
    log.places.assign(places.begin(), places.end());
    return before - log.size();
  }

  void join_reports(ReadReport& report, std::size_t files) const {
    detail::join_remarks(ranks_, report.notes);
    detail::join_remarks(ranks_, report.warnings);
    std::vector<char> names;
    for (const std::string& name : std::exchange(report.files, {})) detail::pack_text(names, name);
    IdMap distinct;
    detail::each_text(ranks_.gather<char>(names), [&](std::string_view name) {
      if (distinct.add(name) == std::ssize(report.files)) report.files.emplace_back(name);
    });
    const int first = -ranks_.largest(report.skipped_rows > 0 ? -ranks_.rank() : 1 - ranks_.size());
    report.first_skipped_line = ranks_.broadcast<Size>({&report.first_skipped_line, 1}, first)[0];
    for (Size* count : {&report.skipped_rows, &report.not_choices, &report.overlap, &report.removed_by_where,
                        &report.removed_by_min_rating, &report.removed_by_since, &report.removed_by_until,
                        &report.removed_by_min_count})
      *count = ranks_.sum(*count);
    detail::summarize_files(files, report);
  }

  Ranks ranks_;
  IdMap homes_;  ///< The users whose home is this rank.
  detail::Dealer dealer_;
};

}  // namespace drrec::cluster
