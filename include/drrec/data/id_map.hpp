#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/core/detail/plain_id.hpp"
#include "drrec/core/error.hpp"

namespace drrec {
namespace detail {
class IdQueue;
}

/// Numbers IDs from 0 in the order that they first appear. An ID is opaque bytes: "007" and "7" differ.
class IdMap {
 public:
  /// Returns the ID's number, and assigns the next one if the ID is new.
  Index add(std::string_view id) { return add(id, hash_of(id)); }

  /// `no_index` for an unknown ID.
  [[nodiscard]] Index find(std::string_view id) const {
    return slots_.empty() ? no_index : slots_[slot_of(id, hash_of(id))].number;
  }

  /// As `find`, for an ID as people and their files write it. Unless that very spelling is here, `12.0` is
  /// `12`, and invisible characters at its ends do not count.
  [[nodiscard]] Index match(std::string_view id) const {
    Index number = find(id);
    const std::string_view plain = number == no_index ? detail::plain_id(id) : id;
    if (number == no_index && plain != id) number = find(plain);
    // A model may have been stored with the longer spelling.
    return number == no_index && detail::parse_whole(plain) ? find(std::string(plain) + ".0") : number;
  }

  /// Valid until the next `add`.
  [[nodiscard]] std::string_view id(Index number) const {
    detail::require(number >= 0 && number < size(), "IdMap: no ID has the number ", number);
    return stored(number);
  }

  /// The number of distinct IDs, which is the number that the next new one gets.
  [[nodiscard]] Index size() const { return static_cast<Index>(ends_.size()); }

 private:
  friend class detail::IdQueue;

  struct Slot {
    std::uint32_t hash = 0;
    Index number = no_index;
  };

  static std::uint32_t hash_of(std::string_view id) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(id));
  }

  Index add(std::string_view id, std::uint32_t hash) {
    if (2 * (ends_.size() + 1) > slots_.size()) grow();
    Slot& slot = slots_[slot_of(id, hash)];
    if (slot.number == no_index) {
      const Index number = detail::to_index("distinct IDs", Size{size()} + 1) - 1;
      bytes_.append(id);
      ends_.push_back(bytes_.size());
      slot = {hash, number};
    }
    return slot.number;
  }

  [[nodiscard]] std::string_view stored(Index number) const {
    const std::size_t begin = number == 0 ? 0 : ends_[number - 1];
    return {bytes_.data() + begin, ends_[number] - begin};
  }

  /// The first slot from `hash` on that is free, or has that hash and a number that `matches`.
  template <std::predicate<Index> Matches>
  [[nodiscard]] std::size_t probe(std::uint32_t hash, const Matches& matches) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at].number != no_index && (slots_[at].hash != hash || !matches(slots_[at].number))) {
      at = (at + 1) & mask;
    }
    return at;
  }

  /// The slot that holds `id`, or the free one where it belongs.
  [[nodiscard]] std::size_t slot_of(std::string_view id, std::uint32_t hash) const {
    return probe(hash, [&](Index number) { return stored(number) == id; });
  }

  void grow() {
    std::vector<Slot> old(std::max<std::size_t>(16, 2 * slots_.size()));
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.number != no_index) slots_[probe(slot.hash, [](Index) { return false; })] = slot;
    }
  }

  std::string bytes_;  // All IDs, end to end.
  std::vector<std::size_t> ends_;
  std::vector<Slot> slots_;  // Open addressing: a power of two, at most half full.
};

/// The IDs of a data set. Read the training file into it first, so that the IDs that the model knows come
/// before those that later files add.
struct Ids {
  /// Gives each user's ID its row in a `Csr`.
  IdMap users, items;  ///< `items` gives each item's ID its column. The two maps are independent.
};

namespace detail {

/// The numbers of the IDs that `known` has. The others are added to `unknown`, unless that is null.
inline std::vector<Index> numbers_of(const IdMap& known, const std::vector<std::string>& ids,
                                     std::vector<std::string>* unknown = nullptr) {
  std::vector<Index> numbers;
  for (const std::string& id : ids) {
    if (const Index number = known.match(id); number != no_index) {
      numbers.push_back(number);
    } else if (unknown != nullptr) {
      unknown->push_back(id);
    }
  }
  return numbers;
}

}  // namespace detail

}  // namespace drrec
