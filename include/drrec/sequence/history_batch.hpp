#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/detail/random.hpp"
#include "drrec/core/ranks.hpp"
#include "drrec/sequence/histories.hpp"

namespace drrec {

/// Training samples: histories, the item that followed each, and each sample's index. The indices are
/// distinct.
template <Backend B>
struct HistoryBatch {
  Histories<B> histories;          ///< The model's input.
  SpanOn<const Index, B> targets;  ///< The items to predict.
  SpanOn<const Index, B> samples;  ///< Indices into arrays over all samples, such as `SampleWeights`.
};

/// How a `HistoryBatcher` draws the samples of a batch.
enum class SampleOrder {
  shuffled,  ///< Every sample once per epoch. The epoch's last batch may be short.
  by_user    ///< Distinct random users, then a random position of each. A batch has at most all users.
};

/// What a `HistoryBatcher` counts as a sample, and how it draws them.
struct HistoryBatchOptions {
  Index batch = 256;          ///< The most samples in a batch.
  Index history_length = 20;  ///< A history is cut to its last items.
  Index min_history = 1;      ///< A sample has at least this many items before its target.
  /// With `by_user`, a long history is drawn no more often than a short one.
  SampleOrder order = SampleOrder::shuffled;
  std::uint64_t seed = 1;  ///< A batch depends on this and the step.
};

namespace detail {

/// Which sample is the k-th of a batch.
struct SampleDraw {
  Random order;
  Random position;
  Index first;  ///< Where the batch starts in the permutation.
  Index count;  ///< The number of samples, or users, that are permuted.

  /// `user_offsets` is where each user's samples start, or null to permute the samples themselves.
  [[nodiscard]] DRREC_HOST_DEVICE Index operator()(Index k, const Index* user_offsets) const {
    return sample_of(k, member(k), user_offsets);
  }

  [[nodiscard]] DRREC_HOST_DEVICE Index member(Index k) const { return order.permuted(first + k, count); }

  [[nodiscard]] DRREC_HOST_DEVICE Index sample_of(Index k, Index drawn, const Index* user_offsets) const {
    if (user_offsets == nullptr) return drawn;
    return user_offsets[drawn] + position.below(k, user_offsets[drawn + 1] - user_offsets[drawn]);
  }
};

struct DrawSamples {
  Stepwise<SampleDraw> draw;
  const Index* user_offsets;
  const Index* lengths;
  Index* samples;
  Index* offsets;  ///< Gets 0 and the lengths, ready for a scan.

  static constexpr Size cost = 128;  ///< The permutation takes as long as touching this many values.

  DRREC_HOST_DEVICE void operator()(Size k) const {
    const Index sample = draw.get()(static_cast<Index>(k), user_offsets);
    samples[k] = sample;
    offsets[k + 1] = lengths[sample];
    if (k == 0) offsets[0] = 0;
  }
};

struct PackHistories {
  const Index* events;
  const Index* target_events;
  const Index* samples;
  const Index* offsets;
  Index* items;
  Index* targets;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index s) const {
    const Index first = offsets[s], length = offsets[s + 1] - first;
    const Index* target = events + target_events[samples[s]];
    lanes.each_index(length, [&](Index k) { items[first + k] = target[k - length]; });
    lanes.set(targets + s, *target);
  }
};

}  // namespace detail

/// Makes batches from each user's items, oldest first. Samples are numbered by user, then by position.
template <Backend B>
class HistoryBatcher {
 public:
  /// Copies `sequences`. Throws if no user has more than `min_history` items.
  HistoryBatcher(B& backend, const Csr& sequences, HistoryBatchOptions options = {})
      : HistoryBatcher(backend, sequences, options, Ranks()) {}

  /// With this rank's users. A batch is then this rank's samples of the batch that one rank would make of all
  /// users, and may be empty. This is for `Desmil`, and is not public API.
  HistoryBatcher(B& backend, const Csr& sequences, HistoryBatchOptions options, const Ranks& ranks)
      : backend_(&backend), options_(options), ranks_(ranks), events_(backend, sequences.columns()) {
    detail::require_count("batch", options.batch, 1);
    detail::require_count("history_length", options.history_length, 1);
    detail::require_count("min_history", options.min_history, 1);
    std::vector<Index> target_events;
    for (Index user = 0; user < sequences.rows(); ++user) {
      for (Index t = options.min_history; t < sequences.row(user).size(); ++t) {
        target_events.push_back(sequences.offsets()[user] + t);
        host_lengths_.push_back(std::min(t, options.history_length));
      }
      if (samples() > host_user_offsets_.back()) host_user_offsets_.push_back(samples());
    }
    all_samples_ = detail::to_index("training samples", ranks.sum<Size>(samples()));
    all_members_ = ranks.run_of(own_members());
    detail::require(all_samples_ > 0, "no user has the ", Size{options.min_history} + 1,
                    " items that a training sample needs; give longer histories");
    target_events_ = {backend, target_events};
    lengths_ = {backend, host_lengths_};
    user_offsets_ = {backend, host_user_offsets_};
    batch_ = std::min(options.batch, population());
    offsets_.resize(Size{batch_} + 1);
    const Index longest_history = ranks.largest(samples() > 0 ? std::ranges::max(host_lengths_) : 0);
    items_ = {backend, Size{detail::to_index("batch x history_length", Size{batch_} * longest_history)}};
    targets_.resize(batch_);
    samples_.resize(batch_);
    if (pads()) {
      Size longest = 0;
      for (Size step = 0; step < 16; ++step) longest = std::max<Size>(longest, total_length(step));
      padded_length_ = static_cast<Index>(std::min(longest + longest / 8, items_.size()));
    }
  }

  /// The number of training samples: one for each item that has at least `min_history` items before it.
  [[nodiscard]] Index samples() const { return static_cast<Index>(host_lengths_.size()); }

  /// For each sample, the entry of `sequences` that is its target.
  [[nodiscard]] SpanOn<const Index, B> target_events() const { return target_events_; }

  /// The number of samples over the size of a full batch, rounded up.
  [[nodiscard]] Index steps_per_epoch() const {
    return static_cast<Index>(detail::ceil_div(all_samples_, batch_));
  }

  /// The batch of a step, counted from 0 over all epochs. It is valid until the next call.
  HistoryBatch<B> batch(Size step) {
    detail::require(step >= 0, "HistoryBatcher: step is negative");
    if (ranks_.several()) return own_part(step);
    const Index size = size_at(step);
    backend_->for_each(
        size,
        detail::DrawSamples{backend_->stepwise([this, step](Size later) { return draw_at(step + later); }),
                            by_user() ? user_offsets_.data() : nullptr, lengths_.data(), samples_.data(),
                            offsets_.data()});
    backend_->inclusive_scan(offsets_.data(), size + 1);
    return packed(size, std::same_as<typename B::Space, Host> ? offsets_.data()[size] : total_length(step));
  }

  // The rest serves `Desmil`, and is not public API.

  /// On several ranks, where each history of the latest batch starts among the items of the whole batch.
  [[nodiscard]] SpanOn<const Index, B> places() const { return places_; }

  /// On a GPU, nearly all batches are padded to one number of items, so that their steps can be replayed. The
  /// padding is whatever items earlier batches left there.
  HistoryBatch<B> padded_batch(Size step) {
    HistoryBatch<B> made = batch(step);
    made.histories.items = items_.view().subspan(0, padded(step, made.histories.items.size()));
    return made;
  }

  /// On a GPU, a number that differs between padded batches of different sizes.
  [[nodiscard]] Size padded_shape(Size step) const {
    if (!pads()) return 0;
    return Size{size_at(step)} << 32 | padded(step, total_length(step));
  }

 private:
  [[nodiscard]] bool by_user() const { return options_.order == SampleOrder::by_user; }
  [[nodiscard]] bool pads() const { return std::same_as<typename B::Space, Device> && !ranks_.several(); }

  /// The users or the samples that a draw permutes: those of this rank, and those of all.
  [[nodiscard]] Index own_members() const {
    return by_user() ? static_cast<Index>(host_user_offsets_.size()) - 1 : samples();
  }
  [[nodiscard]] Index population() const { return static_cast<Index>(all_members_.total); }

  /// Fills in the items and the targets, from the first `size` samples and their offsets.
  HistoryBatch<B> packed(Index size, Index length) {
    backend_->for_each_row(detail::Work<float>{size},
                           detail::PackHistories{events_.data(), target_events_.data(), samples_.data(),
                                                 offsets_.data(), items_.data(), targets_.data()});
    return {{offsets_.view().subspan(0, size + 1), items_.view().subspan(0, length)},
            targets_.view().subspan(0, size),
            samples_.view().subspan(0, size)};
  }

  /// Every rank draws the whole batch on the host, and keeps the samples that it has.
  HistoryBatch<B> own_part(Size step) {
    const detail::SampleDraw draw = draw_at(step);
    std::vector<Index> starts(size_at(step)), own, offsets{0}, places;
    for (Index k = 0; k < std::ssize(starts); ++k) {
      const auto member = static_cast<Index>(draw.member(k) - all_members_.first);
      if (member < 0 || member >= own_members()) continue;
      own.push_back(draw.sample_of(k, member, by_user() ? host_user_offsets_.data() : nullptr));
      starts[k] = host_lengths_[own.back()];
      offsets.push_back(offsets.back() + starts[k]);
      places.push_back(k);
    }
    ranks_.reduce(starts);
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
    for (Index& place : places) place = starts[place];
    detail::store(*backend_, own, samples_);
    detail::store(*backend_, offsets, offsets_);
    detail::store(*backend_, places, places_);
    return packed(static_cast<Index>(own.size()), offsets.back());
  }

  [[nodiscard]] Index first_at(Size step) const {
    return by_user() ? 0 : static_cast<Index>(step % steps_per_epoch()) * batch_;
  }
  [[nodiscard]] Index size_at(Size step) const { return std::min(batch_, population() - first_at(step)); }

  [[nodiscard]] detail::SampleDraw draw_at(Size step) const {
    return {{options_.seed, detail::Purpose::sample_order, by_user() ? step : step / steps_per_epoch()},
            {options_.seed, detail::Purpose::sample_position, step},
            first_at(step),
            population()};
  }

  /// The host repeats a device's draw, which is quicker than waiting for its result.
  [[nodiscard]] Index total_length(Size step) const {
    const detail::SampleDraw draw = draw_at(step);
    Index total = 0;
    for (Index k = 0, size = size_at(step); k < size; ++k)
      total += host_lengths_[draw(k, by_user() ? host_user_offsets_.data() : nullptr)];
    return total;
  }

  [[nodiscard]] Size padded(Size step, Size length) const {
    return size_at(step) == batch_ ? std::max<Size>(length, padded_length_) : length;
  }

  B* backend_;
  HistoryBatchOptions options_;
  Ranks ranks_;
  detail::Run all_members_;
  Index all_samples_ = 0, batch_ = 0;
  Index padded_length_ = 0;
  std::vector<Index> host_lengths_, host_user_offsets_{0};
  Buffer<Index, B> events_, target_events_, lengths_, user_offsets_;
  Buffer<Index, B> offsets_, items_, targets_, samples_, places_;
};

}  // namespace drrec
