#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/data/log.hpp"

/// Finds the events of a log's files that came before, in another of its files or in one that a model has
/// taken.
namespace drrec::detail {

/// Where each file of a log ends. Events that a caller has appended count as one more.
inline std::vector<Index> ends_of_files(const Log& log) {
  std::vector<Index> ends = log.file_ends;
  std::erase_if(ends, [&](Index end) { return end >= log.size(); });
  ends.push_back(log.size());
  return ends;
}

/// Hashes runs of events by their IDs and types. Model files keep these hashes, so they must never change.
class Fingerprinter {
 public:
  Fingerprinter(const Log& log, const Ids& ids, bool with_types)
      : log_(log), users_(hashes_of(ids.users)), items_(hashes_of(ids.items)) {
    for (const std::string& name : log.types.names) types_.push_back(with_types ? hash_of(name) : 0);
  }

  /// Extends `run` by the event e.
  void add(Fingerprint& run, Index e) const {
    const std::uint64_t type = types_.empty() ? 0 : types_[log_.types.of_event[e]];
    run = {run.events + 1,
           static_cast<Size>(mixed(mixed(run.hash ^ users_[log_.users[e]]) ^ items_[log_.items[e]]) ^ type)};
  }

 private:
  static std::uint64_t mixed(std::uint64_t x) { return (x ^ (x >> 32)) * 0x9E3779B97F4A7C15 + 1; }

  static std::uint64_t hash_of(std::string_view text) {
    std::uint64_t hash = 0;
    for (const unsigned char byte : text) hash = mixed(hash ^ byte);
    return hash;
  }

  static std::vector<std::uint64_t> hashes_of(const IdMap& ids) {
    std::vector<std::uint64_t> hashes(ids.size());
    for (Index n = 0; n < ids.size(); ++n) hashes[n] = hash_of(ids.id(n));
    return hashes;
  }

  const Log& log_;
  std::vector<std::uint64_t> users_, items_, types_;
};

/// Marks the events at the start of each file that are files in `taken`, one after another, and adds the
/// files to that. `with_types` is false if those were read without types.
DRREC_COLD inline std::vector<bool> take_files(const Log& log, const Ids& ids,
                                               std::vector<Fingerprint>& taken, bool with_types = true) {
  const Fingerprinter hasher(log, ids, with_types);
  std::vector<bool> known(log.size());
  Index first = 0;
  for (const Index end : ends_of_files(log)) {
    std::vector<Fingerprint> unused = taken;
    std::ranges::sort(unused, {}, &Fingerprint::events);
    Index rest = first;
    for (Fingerprint longest{1}; longest.events > 0; rest += static_cast<Index>(longest.events)) {
      std::erase(unused, std::exchange(longest, {}));
      Fingerprint run;
      for (const Fingerprint& file : unused) {
        if (file.events > end - rest) break;
        while (run.events < file.events) hasher.add(run, rest + static_cast<Index>(run.events));
        if (run == file) longest = run;
      }
    }
    std::fill(known.begin() + first, known.begin() + rest, true);
    Fingerprint whole;
    for (; first < end; ++first) hasher.add(whole, first);
    if (rest < end) taken.push_back(whole);
  }
  return known;
}

/// Marks the events that an earlier file of the log has too, with the same user, item, type and time. What
/// one file has twice is a real repeat, and is not marked.
DRREC_COLD inline std::vector<bool> overlap_of_files(const Log& log) {
  const std::vector<Index> ends = ends_of_files(log);
  std::vector<bool> known(log.size());
  if (ends.size() == 1 || log.times.empty()) return known;
  // Most logs are divided by time or by user. Only users whose times go back between files need a look.
  struct Latest {
    Time before = std::numeric_limits<Time>::min(), now = before;
    Index end = 0;
    bool goes_back = false;
  };
  std::vector<Latest> users(log.user_count);
  for (Index e = 0, file = 0; e < log.size(); ++e) {
    while (ends[file] <= e) ++file;
    Latest& user = users[log.users[e]];
    if (std::exchange(user.end, ends[file]) != ends[file]) user.before = user.now;
    user.now = std::max(user.now, log.times[e]);
    user.goes_back = user.goes_back || log.times[e] <= user.before;
  }
  std::vector<std::tuple<Index, Index, Index, Time, Index>> events;
  for (Index e = 0; e < log.size(); ++e) {
    const Index type = log.types.of_event.empty() ? 0 : log.types.of_event[e];
    if (users[log.users[e]].goes_back) events.emplace_back(log.users[e], log.items[e], type, log.times[e], e);
  }
  std::sort(events.begin(), events.end());
  for (Index n = 0, in_file = 0, most = 0, last = 0; n < std::ssize(events); ++n) {
    const auto [user, item, type, time, e] = events[n];
    const bool again = n > 0 && events[n - 1] == std::tuple(user, item, type, time, last);
    in_file = again && e < *std::upper_bound(ends.begin(), ends.end(), last) ? in_file + 1 : 1;
    known[e] = again && in_file <= most;
    most = again ? std::max(most, in_file) : 1;
    last = e;
  }
  return known;
}

/// Removes the marked events, and returns their number.
inline Index drop_marked(Log& log, const std::vector<bool>& marks) {
  const auto count = static_cast<Index>(std::count(marks.begin(), marks.end(), true));
  if (count > 0) keep_events(log, [&](Index e) { return !marks[e]; });
  return count;
}

}  // namespace drrec::detail
