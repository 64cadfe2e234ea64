#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/detail/softmax.hpp"
#include "drrec/backend/state.hpp"

namespace drrec {

/// How strongly and how quickly `GroupWeights` favours the groups with a high loss.
struct GroupWeightsOptions {
  double strength = 1;   ///< With 0 the weights stay 1.
  double memory = 0.99;  ///< The share of the running means that a step keeps.
};

namespace detail {

/// `totals` has two rows: each group's running sum of losses, and that of its samples.
template <std::floating_point T>
struct AddGroupLosses {
  Index count;
  const Index* samples;
  const Index* groups;
  const T* losses;
  T memory;
  Rows<T> totals;

  DRREC_HOST_DEVICE void operator()(Size group) const {
    T loss = memory * totals.row(0)[group], seen = memory * totals.row(1)[group];
    for (Index s = 0; s < count; ++s) {
      const bool member = groups[samples[s]] == group;
      loss += member ? losses[s] : T(0);
      seen += member ? T(1) : T(0);
    }
    totals.row(0)[group] = loss;
    totals.row(1)[group] = seen;
  }
};

/// One row does all groups.
template <std::floating_point T>
struct WeighGroups {
  Rows<const T> totals;
  const T* shares;
  T strength;
  T* weights;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index /*row*/) const {
    const Index groups = totals.cols();
    lanes.each_index(groups, [&](Index g) {
      weights[g] = strength * totals.row(0)[g] / max(totals.row(1)[g], smallest<T>);
    });
    exponentiate(lanes, groups, weights, peak_of<T>(lanes, groups, weights));
    rescale(lanes, groups, weights, 1 / max(lanes.dot(groups, weights, shares), smallest<T>));
  }
};

template <std::floating_point T>
struct GatherGroupWeights {
  const Index* samples;
  const Index* groups;
  const T* weights;
  const T* others;
  T* products;

  DRREC_HOST_DEVICE void operator()(Size s) const {
    products[s] = weights[groups[samples[s]]] * (others != nullptr ? others[s] : T(1));
  }
};

}  // namespace detail

/// Distributionally robust optimisation over groups of samples (Sagawa et al., 2020), in the form with a KL
/// penalty. A sample's weight is exp(strength x its group's running mean loss), scaled to a mean of 1 over
/// all samples.
template <Backend B, std::floating_point T = float>
class GroupWeights {
 public:
  /// `groups` is on the host, and has each sample's group, from 0 to 1,023.
  GroupWeights(B& backend, const std::vector<Index>& groups, GroupWeightsOptions options = {})
      : backend_(&backend), options_(options), groups_(backend, groups) {
    detail::require_between("strength", options.strength, 0, detail::largest_option);
    detail::require_fraction("memory", options.memory);
    detail::require(!groups.empty(), "GroupWeights: there are no samples");
    detail::require_indices("GroupWeights: groups", Span<const Index>(groups), 0, 1024);
    std::vector<Index> sizes(std::ranges::max(groups) + 1);
    for (const Index group : groups) ++sizes[group];
    std::vector<T> shares(sizes.begin(), sizes.end());
    for (T& share : shares) share /= static_cast<T>(groups.size());
    shares_ = {backend, shares};
    weights_ = {backend, shares_.size(), T(1)};
    totals_ = {backend, 2, static_cast<Index>(sizes.size())};
  }

  /// The weights of a batch, times any `others` that it has. They are valid until the next call.
  SpanOn<const T, B> gather(SpanOn<const Index, B> samples, SpanOn<const T, B> others = {}) {
    check(samples);
    if (!others.empty()) detail::require_size("GroupWeights: others", others, samples.size());
    batch_.resize(samples.size());
    backend_->for_each(samples.size(), detail::GatherGroupWeights<T>{
                                           samples.data(), groups_.data(), weights_.data(),
                                           others.empty() ? nullptr : others.data(), batch_.data()});
    return batch_;
  }

  /// Takes a batch's unweighted losses into the running means.
  void update(SpanOn<const Index, B> samples, SpanOn<const T, B> losses) {
    check(samples);
    detail::require_size("GroupWeights: losses", losses, samples.size());
    backend_->for_each(
        totals_.cols(),
        detail::AddGroupLosses<T>{detail::to_index("GroupWeights: samples", samples.size()), samples.data(),
                                  groups_.data(), losses.data(), static_cast<T>(options_.memory), totals_});
    backend_->for_each_row(
        detail::Work<T>{1},
        detail::WeighGroups<T>{totals_, shares_.data(), static_cast<T>(options_.strength), weights_.data()});
  }

  /// Passes the running means and the groups' weights to the visitor, under names that start with `name`.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit, const std::string& name) {
    visit(name + ".totals", totals_.values());
    visit(name + ".weights", weights_.view());
  }

 private:
  void check(SpanOn<const Index, B> samples) const {
    detail::require_indices("GroupWeights: samples", samples, 0, static_cast<Index>(groups_.size()));
  }

  B* backend_;
  GroupWeightsOptions options_;
  Buffer<Index, B> groups_;
  Buffer<T, B> shares_, weights_, batch_;
  Matrix<T, B> totals_;
};

}  // namespace drrec
