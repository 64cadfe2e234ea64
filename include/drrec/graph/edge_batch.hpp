#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/detail/random.hpp"

namespace drrec {

/// A mini-batch of edges. The first three arrays are the `Triples` of `BprLoss`.
template <Backend B>
struct EdgeBatch {
  /// The user of each edge.
  SpanOn<const Index, B> users, positives;  ///< `positives` has the item of each edge.
  SpanOn<const Index, B> negatives;  ///< An item that the edge's user has not seen, or else `no_index`.
  /// `users` without repeats, in the order in which they first occur.
  SpanOn<const Index, B> distinct_users, distinct_positives;  ///< The same for `positives`.

  /// The number of edges.
  [[nodiscard]] Index size() const { return static_cast<Index>(users.size()); }
};

/// The size and the order of the batches of an `EdgeBatcher`.
struct EdgeBatchOptions {
  Index batch = 2048;      ///< The most edges in a batch.
  std::uint64_t seed = 1;  ///< For the order of the edges, and for the negatives.
};

/// Makes batches of the distinct pairs of a `Csr`, in an order that is drawn anew for each epoch. An epoch's
/// batches differ in size by at most 1. They are drawn on the host, so a call waits for a GPU.
template <Backend B>
class EdgeBatcher {
 public:
  /// Copies `interactions`, which has a row of items for each user. Throws if it has no entries.
  EdgeBatcher(B& backend, const Csr& interactions, EdgeBatchOptions options = {})
      : backend_(&backend), options_(options), seen_(interactions.as_sets()) {
    detail::require_count("batch", options.batch, 1);
    detail::require(seen_.entries() > 0, "EdgeBatcher: there are no interactions");
    for (Index user = 0; user < seen_.rows(); ++user)
      users_.insert(users_.end(), seen_.row(user).size(), user);
    listed_.resize(std::max(seen_.rows(), seen_.cols()));
    host_.reserve(5 * Size{std::min(options.batch, seen_.entries())});
  }

  /// How many batches it takes to visit each distinct pair once.
  [[nodiscard]] Index steps_per_epoch() const {
    return static_cast<Index>(detail::ceil_div(seen_.entries(), options_.batch));
  }

  /// The batch of a step, counted from 0 over all epochs. It is valid until the next call.
  EdgeBatch<B> batch(Size step) {
    detail::require(step >= 0, "EdgeBatcher: step is negative");
    const Index edges = seen_.entries(), steps = steps_per_epoch();
    const Size first = step % steps * edges / steps, size = (step % steps + 1) * edges / steps - first;
    const detail::Random order(options_.seed, detail::Purpose::sample_order, step / steps);
    const detail::Random rivals(options_.seed, detail::Purpose::sample_position, step);
    host_.resize(3 * size);
    for (Size k = 0; k < size; ++k) {
      const Index edge = order.permuted(static_cast<Index>(first + k), edges), user = users_[edge];
      const auto degree = static_cast<Index>(seen_.row(user).size()), unseen = seen_.cols() - degree;
      const detail::Picks own{seen_.row(user).data(), degree, degree};
      host_[k] = user;
      host_[size + k] = seen_.columns()[edge];
      host_[2 * size + k] = unseen > 0 ? own.absent(rivals.below(k, unseen)) : no_index;
    }
    const Size users = append_distinct(0, size), items = append_distinct(size, size);
    detail::store(*backend_, host_, ids_);
    const SpanOn<const Index, B> all = ids_;
    return {all.subspan(0, size), all.subspan(size, size), all.subspan(2 * size, size),
            all.subspan(3 * size, users), all.subspan(3 * size + users, items)};
  }

 private:
  /// Returns how many there are.
  Size append_distinct(Size first, Size count) {
    const Size start = std::ssize(host_);
    for (Size k = first; k < first + count; ++k) {
      const Index id = host_[k];
      if (std::exchange(listed_[id], 1) == 0) host_.push_back(id);
    }
    for (Size k = start; k < std::ssize(host_); ++k) listed_[host_[k]] = 0;
    return std::ssize(host_) - start;
  }

  B* backend_;
  EdgeBatchOptions options_;
  Csr seen_;
  std::vector<Index> users_, host_;
  std::vector<char> listed_;
  Buffer<Index, B> ids_;
};

}  // namespace drrec
