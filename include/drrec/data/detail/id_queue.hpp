#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/data/id_map.hpp"

namespace drrec::detail {

/// Adds IDs to a map in batches. In a large map a look-up misses the cache three times in a row; a batch
/// takes each of the three steps for all its IDs at once, so that their waits overlap.
class IdQueue {
 public:
  /// The number of each ID is appended to `numbers`, at the latest when `flush` is called.
  IdQueue(IdMap& map, std::vector<Index>& numbers) : map_(map), numbers_(numbers) {}

  void push(std::string_view id) {
    bytes_.append(id);
    waiting_[count_++] = {id.size(), IdMap::hash_of(id)};
    if (count_ == waiting_.size()) flush();
  }

  void flush() {
    if (map_.size() > 0) warm_cache();
    std::string_view rest = bytes_;
    for (std::size_t k = 0; k < count_; ++k) {
      numbers_.push_back(map_.add(rest.substr(0, waiting_[k].size), waiting_[k].hash));
      rest.remove_prefix(waiting_[k].size);
    }
    bytes_.clear();
    count_ = 0;
  }

 private:
  struct Waiting {
    std::size_t size = 0;
    std::uint32_t hash = 0;
    Index likely_number = 0;
  };

  void warm_cache() {
    for (const Waiting& id : waiting_) __builtin_prefetch(&map_.slots_[id.hash & (map_.slots_.size() - 1)]);
    for (Waiting& id : waiting_) {
      id.likely_number = std::max(map_.slots_[map_.probe(id.hash, [](Index) { return true; })].number, 0);
      __builtin_prefetch(&map_.ends_[id.likely_number]);
      __builtin_prefetch(&map_.ends_[std::max(id.likely_number - 1, 0)]);
    }
    for (const Waiting& id : waiting_) {
      // Comparing reads 32 bytes at a time, which may reach into the next cache line.
      const auto begin = static_cast<std::size_t>(map_.stored(id.likely_number).data() - map_.bytes_.data());
      __builtin_prefetch(&map_.bytes_[begin]);
      __builtin_prefetch(&map_.bytes_[std::min(begin + 31, map_.bytes_.size())]);
    }
  }

  IdMap& map_;
  std::vector<Index>& numbers_;
  std::string bytes_;
  std::array<Waiting, 128> waiting_;
  std::size_t count_ = 0;
};

}  // namespace drrec::detail
