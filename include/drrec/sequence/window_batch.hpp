#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "drrec/sequence/history_batch.hpp"

namespace drrec {

/// The size and the order of the batches of a `WindowBatcher`.
struct WindowBatchOptions {
  Index batch = 128;          ///< In windows.
  Index history_length = 20;  ///< The most items in a window.
  std::uint64_t seed = 1;     ///< For the order of the windows, and for where they are cut.
};

/// Makes batches for a causal model, in which each item of a history predicts the next. So a batch's
/// `targets` and `samples` have an entry for each item of its histories, and samples are numbered as in
/// `HistoryBatcher`.
///
/// Each user's items are cut into as few windows as will hold them, at places that are drawn anew for each
/// epoch. An epoch has each sample once. Batches are drawn on the host, so a call waits for a GPU.
template <Backend B>
class WindowBatcher {
 public:
  /// Copies `sequences`, which has each user's items, oldest first. Throws if no user has two items.
  WindowBatcher(B& backend, const Csr& sequences, WindowBatchOptions options = {})
      : backend_(&backend), options_(options), sequences_(sequences) {
    detail::require_count("batch", options.batch, 1);
    detail::require_count("history_length", options.history_length, 1);
    std::vector<Index> target_events;
    for (Index user = 0; user < sequences.rows(); ++user) {
      const auto first_sample = static_cast<Index>(target_events.size());
      for (Index t = 1; t < sequences.row(user).size(); ++t) {
        if ((t - 1) % options.history_length == 0) windows_.push_back({user, first_sample, t - 1});
        target_events.push_back(sequences.offsets()[user] + t);
      }
    }
    detail::require(!windows_.empty(),
                    "no user has the 2 items that a training sample needs; give longer histories");
    target_events_ = {backend, target_events};
  }

  /// The number of training samples: one for each item but a user's first.
  [[nodiscard]] Index samples() const { return static_cast<Index>(target_events_.size()); }

  /// For each sample, the entry of `sequences` that is its target.
  [[nodiscard]] SpanOn<const Index, B> target_events() const { return target_events_; }

  /// How many batches it takes to visit each window once.
  [[nodiscard]] Index steps_per_epoch() const {
    return static_cast<Index>(detail::ceil_div(std::ssize(windows_), options_.batch));
  }

  /// The batch of a step, counted from 0 over all epochs. It is valid until the next call. An epoch's batches
  /// differ by at most one window.
  HistoryBatch<B> batch(Size step) {
    detail::require(step >= 0, "WindowBatcher: step is negative");
    const Size count = std::ssize(windows_), steps = steps_per_epoch(), length = options_.history_length;
    const detail::Random order(options_.seed, detail::Purpose::sample_order, step / steps);
    const detail::Random cuts(options_.seed, detail::Purpose::sample_position, step / steps);
    for (Mirrored* array : {&offsets_, &items_, &targets_, &samples_}) array->host.clear();
    offsets_.host.push_back(0);
    for (Size k = step % steps * count / steps; k < (step % steps + 1) * count / steps; ++k) {
      const Window window = windows_[order.permuted(static_cast<Index>(k), static_cast<Index>(count))];
      const Span<const Index> own = sequences_.row(window.user);
      const Size inputs = own.size() - 1, slack = detail::ceil_div(inputs, length) * length - inputs;
      const Size start = window.start - cuts.below(window.user, static_cast<Index>(slack + 1));
      for (Size t = std::max<Size>(start, 0); t < std::min(start + length, inputs); ++t) {
        items_.host.push_back(own[t]);
        targets_.host.push_back(own[t + 1]);
        samples_.host.push_back(static_cast<Index>(window.first_sample + t));
      }
      offsets_.host.push_back(static_cast<Index>(items_.host.size()));
    }
    for (Mirrored* array : {&offsets_, &items_, &targets_, &samples_})
      detail::store(*backend_, array->host, array->stored);
    return {{offsets_.stored, items_.stored}, targets_.stored, samples_.stored};
  }

 private:
  struct Window {
    Index user;
    Index first_sample;  ///< The user's.
    Index start;         ///< The latest position at which it may start.
  };

  struct Mirrored {
    std::vector<Index> host;
    Buffer<Index, B> stored;
  };

  B* backend_;
  WindowBatchOptions options_;
  Csr sequences_;
  std::vector<Window> windows_;
  Buffer<Index, B> target_events_;
  Mirrored offsets_, items_, targets_, samples_;
};

}  // namespace drrec
