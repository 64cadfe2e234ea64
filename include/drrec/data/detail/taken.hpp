#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>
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

/// Hashes runs of events by their IDs. Model files keep these hashes, so they must never change.
class Fingerprinter {
 public:
  Fingerprinter(const Log& log, const Ids& ids)
      : log_(log), users_(hashes_of(ids.users)), items_(hashes_of(ids.items)) {}

  /// Extends `run` by the event e.
  void add(Fingerprint& run, Index e) const {
    run = {run.events + 1,
           static_cast<Size>(mixed(mixed(run.hash ^ users_[log_.users[e]]) ^ items_[log_.items[e]]))};
  }

 private:
  static std::uint64_t mixed(std::uint64_t x) { return (x ^ (x >> 32)) * 0x9E3779B97F4A7C15 + 1; }

  static std::vector<std::uint64_t> hashes_of(const IdMap& ids) {
    std::vector<std::uint64_t> hashes(ids.size());
    for (Index n = 0; n < ids.size(); ++n) {
      for (const unsigned char byte : ids.id(n)) hashes[n] = mixed(hashes[n] ^ byte);
    }
    return hashes;
  }

  const Log& log_;
  std::vector<std::uint64_t> users_, items_;
};

/// Marks the events at the start of each file that are a file in `taken`, and adds the files to that.
DRREC_COLD inline std::vector<bool> take_files(const Log& log, const Ids& ids,
                                               std::vector<Fingerprint>& taken) {
  const Fingerprinter hasher(log, ids);
  const auto by_length = [](const Fingerprint& a, const Fingerprint& b) {
    return std::tie(a.events, a.hash) < std::tie(b.events, b.hash);
  };
  std::sort(taken.begin(), taken.end(), by_length);
  std::vector<bool> known(log.size());
  Index first = 0;
  for (const Index end : ends_of_files(log)) {
    Fingerprint run;
    Size matched = 0;
    auto next = taken.begin();
    for (Index e = first; e < end; ++e) {
      hasher.add(run, e);
      for (; next != taken.end() && next->events <= run.events; ++next)
        matched = *next == run ? run.events : matched;
    }
    std::fill_n(known.begin() + first, matched, true);
    if (matched < run.events) taken.insert(std::upper_bound(taken.begin(), taken.end(), run, by_length), run);
    first = end;
  }
  return known;
}

/// Removes the events that an earlier file of the log has too, with the same user, item and time. What one
/// file has twice is a real repeat, and stays.
DRREC_COLD inline void drop_overlap(Log& log) {
  const std::vector<Index> ends = ends_of_files(log);
  if (ends.size() == 1 || log.times.empty()) return;
  const auto file_of = [&](Index e) { return std::ranges::upper_bound(ends, e); };
  const auto key_of = [&](Index e) { return std::tuple(log.users[e], log.items[e], log.times[e]); };
  std::vector<Index> order(log.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key_of);
  std::vector<bool> keeps(log.size());
  for (Index n = 0, in_file = 0, most = 0; n < log.size(); ++n) {
    const bool again = n > 0 && key_of(order[n]) == key_of(order[n - 1]);
    in_file = again && file_of(order[n]) == file_of(order[n - 1]) ? in_file + 1 : 1;
    keeps[order[n]] = !again || in_file > most;
    most = again ? std::max(most, in_file) : 1;
  }
  keep_events(log, [&](Index e) { return bool{keeps[e]}; });
}

}  // namespace drrec::detail
