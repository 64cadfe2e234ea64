#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string_view>
#include <vector>

#include "drrec/core/ranks.hpp"

/// Moving arrays and texts between ranks.
namespace drrec::detail {

inline void pack_text(std::vector<char>& bytes, std::string_view text) {
  const Index length = to_index("the bytes of a text", std::ssize(text));
  const auto* header = reinterpret_cast<const char*>(&length);
  bytes.insert(bytes.end(), header, header + sizeof length);
  bytes.insert(bytes.end(), text.begin(), text.end());
}

template <std::invocable<std::string_view> Use>
void each_text(const std::vector<char>& bytes, const Use& use) {
  Index length = 0;
  for (std::size_t at = 0; at < bytes.size(); at += sizeof length + length) {
    std::memcpy(&length, bytes.data() + at, sizeof length);
    use(std::string_view(bytes.data() + at + sizeof length, length));
  }
}

/// Sends element k of any number of arrays to the rank `destinations[k]`. Elements arrive in the order of
/// their senders, and then in their own.
class Route {
 public:
  Route(const Ranks& ranks, const std::vector<Index>& destinations)
      : ranks_(ranks), order_(destinations.size()), sent_(ranks.size()) {
    for (const Index rank : destinations) ++sent_[rank];
    std::vector<Size> next(sent_.size());
    std::exclusive_scan(sent_.begin(), sent_.end(), next.begin(), Size{0});
    for (Index k = 0; k < std::ssize(destinations); ++k) order_[next[destinations[k]]++] = k;
  }

  /// It frees `values` before it makes room for what arrives.
  template <Element T>
  std::vector<T> send(std::vector<T> values) {
    std::vector<T> grouped(order_.size());
    for (std::size_t k = 0; k < order_.size(); ++k) grouped[k] = values[order_[k]];
    values = std::vector<T>();
    return ranks_.exchange(runs(grouped, sent_), received_);
  }

  /// The same for text_of(k). Read the result with `each_text`.
  template <std::invocable<Index> TextOf>
  std::vector<char> send_texts(const TextOf& text_of) {
    std::vector<char> bytes;
    std::vector<Size> sizes, ignored;
    const Index* next = order_.data();
    for (const Size count : sent_) {
      const Size before = std::ssize(bytes);
      for (Size n = 0; n < count; ++n) pack_text(bytes, text_of(*next++));
      sizes.push_back(std::ssize(bytes) - before);
    }
    const std::vector<Size> each_one(sent_.size(), 1);
    received_ = ranks_.exchange(runs(sent_, each_one), ignored);
    return ranks_.exchange(runs(bytes, sizes), ignored);
  }

  /// Takes a value for each element that has arrived, and returns one for each that was sent.
  template <Element T>
  std::vector<T> reply(const std::vector<T>& answers) const {
    std::vector<Size> counts;
    const std::vector<T> grouped = ranks_.exchange(runs(answers, received_), counts);
    std::vector<T> values(order_.size());
    for (std::size_t k = 0; k < order_.size(); ++k) values[order_[k]] = grouped[k];
    return values;
  }

 private:
  template <Element T>
  static std::vector<Span<const T>> runs(const std::vector<T>& values, const std::vector<Size>& counts) {
    std::vector<Span<const T>> each(counts.size());
    const T* next = values.data();
    for (std::size_t r = 0; r < counts.size(); next += counts[r++]) each[r] = {next, counts[r]};
    return each;
  }

  const Ranks& ranks_;
  std::vector<Index> order_;
  std::vector<Size> sent_, received_;
};

/// For each of `keys`, the sum of `values` over the smaller keys of all ranks. Keys are distinct, and not
/// negative.
inline std::vector<Size> sums_before(const Ranks& ranks, std::vector<Index> keys, std::vector<Size> values) {
  // Each rank sorts a range of the keys. A histogram gives all ranges about the same number.
  constexpr Size most_bins = 1 << 16;
  const Size largest = ranks.largest(keys.empty() ? 0 : std::ranges::max(keys));
  const Size width = largest / most_bins + 1;
  std::vector<Size> before(largest / width + 2);
  for (const Index key : keys) ++before[key / width + 1];
  ranks.reduce(before);
  std::partial_sum(before.begin(), before.end(), before.begin());
  std::vector<Index> order(keys.size());
  for (std::size_t k = 0; k < keys.size(); ++k)
    order[k] = static_cast<Index>(before[keys[k] / width] * ranks.size() / before.back());

  Route route(ranks, order);
  keys = route.send(std::move(keys));
  values = route.send(std::move(values));
  order.resize(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index k) { return keys[k]; });
  Size sum = ranks.run_of(std::accumulate(values.begin(), values.end(), Size{0})).first;
  for (const Index k : order) sum += std::exchange(values[k], sum);
  return route.reply(values);
}

/// The least key that `count` keys of all ranks do not exceed. Each rank's `keys` are in rising order.
inline Size smallest_with(const Ranks& ranks, const std::vector<Size>& keys, Size count) {
  Size low = std::numeric_limits<Size>::min(), high = std::numeric_limits<Size>::max();
  while (low < high) {
    const Size middle = std::midpoint(low, high);
    if (ranks.sum<Size>(std::ranges::upper_bound(keys, middle) - keys.begin()) >= count) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace drrec::detail
