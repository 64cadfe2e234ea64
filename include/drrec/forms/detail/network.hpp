#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "drrec/forms/detail/evidence.hpp"
#include "drrec/forms/form.hpp"

/// The function by which a ranker orders its candidates. docs/model-file.md has its tensors.
namespace drrec::detail {

/// Each part gives a candidate these features, before those of `Evidence`: its score beside the part's best,
/// its rank, that best, the 20th best score beside it, and its rank among the items with no event. A part
/// with no vectors gives log(score / best + `least_share`).
inline constexpr Index part_score = 0, part_rank = 1, part_best = 2, part_spread = 3, part_new_rank = 4,
                       part_features = 5;
inline constexpr float least_share = 0.003F;

/// What a ranker's features are, and how many candidates each part gives.
struct NetworkInputs {
  Index candidates = 0;
  EvidenceLayout layout = {};

  DRREC_COLD static NetworkInputs of(const Tensors& tensors) {
    NetworkInputs inputs{tensors.get<Index>("network.candidates", {1})[0],
                         {tensors.get<double>("network.period", {1})[0]}};
    require_count("candidates", inputs.candidates, 1, 10'000);
    require(inputs.layout.period == 0 || (inputs.layout.period >= 1e-12 && inputs.layout.period <= 1e9),
            "the ranker's period is out of range");
    const Span<const char> types = tensors.get<char>("network.types");
    for (const char *name = types.begin(), *end = name; name < types.end(); name = end + 1)
      inputs.layout.types.emplace_back(name, end = std::find(name, types.end(), '\n'));
    require(inputs.layout.types.size() <= 64, "the ranker has too many types of events");
    return inputs;
  }

  [[nodiscard]] DRREC_COLD Tensors tensors() const {
    Tensors all;
    std::string types;
    for (const std::string& name : layout.types) types.append(name) += '\n';
    all.add("network.candidates", std::vector{candidates});
    all.add("network.period", std::vector{layout.period});
    all.add("network.types", std::vector<char>(types.begin(), types.end()));
    return all;
  }

  [[nodiscard]] Index features(Size parts) const {
    return static_cast<Index>(parts * part_features + std::ssize(Evidence::names(layout)));
  }
};

/// Let x be the features and a last input of 1. The score is `weights[0]` . x, plus the sum over h of
/// `output[h]` relu(`weights[h + 1]` . x).
class Network {
 public:
  /// With no weights, every score is 0. That serves to collect the candidates to train on. The `shared`
  /// features, in rising order, must be the same for all candidates of a call.
  DRREC_COLD Network(const Tensors& tensors, Index features, const std::vector<Index>& shared = {})
      : features_(features) {
    if (!tensors.contains("network.weights")) return;
    const Span<const float> output = tensors.get<float>("network.output"),
                            weights =
                                tensors.get<float>("network.weights", {output.size() + 1, features + 1});
    for (Index f = 0; f < features; ++f) {
      bool is_used = false;
      for (Size h = 0; h <= output.size(); ++h) is_used = is_used || weights[h * (features + 1) + f] != 0;
      if (is_used) used_.push_back(f);
    }
    const auto is_shared = [&](Index f) { return std::binary_search(shared.begin(), shared.end(), f); };
    shared_ = std::stable_partition(used_.begin(), used_.end(), is_shared) - used_.begin();
    for (const Index f : used_) direct_.push_back(weights[f]);
    bias_ = weights[features];
    output_.assign(output.begin(), output.end());
    output_.resize(ceil_div(output.size(), together) * together);
    for (Size first = 1; first <= output.size(); first += together) {
      for (Size n = -1; n < std::ssize(used_); ++n) {
        for (Size h = first; h < first + together; ++h)
          hidden_.push_back(h <= output.size() ? weights[h * (features + 1) + (n < 0 ? features : used_[n])]
                                               : 0);
      }
    }
  }

  /// `x` has a row of `score_block` finite values for each feature.
  [[nodiscard]] std::array<float, score_block> score(const float* x) const {
    std::array<float, score_block> scores;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    scores.fill(bias_);
    for (std::size_t n = 0; n < used_.size(); ++n) {
      const float factor = direct_[n], *row = x + Size{used_[n]} * score_block;
      for (Size c = 0; c < score_block; ++c) scores[c] += factor * row[c];
    }
    for (std::size_t h = 0; h < output_.size(); h += together) {
      const float* weights = hidden_.data() + h * (used_.size() + 1);
      std::array<float, together> starts{weights[0], weights[1], weights[2], weights[3]};
      for (Size n = 0; n < shared_; ++n) {
        weights += together;
        for (Size unit = 0; unit < together; ++unit)
          starts[unit] += weights[unit] * x[Size{used_[n]} * score_block];
      }
      for (Size first = 0; first < score_block; first += run)
        add_units(h, starts, weights, x + first, scores.data() + first);
    }
    return scores;
  }

  /// The same for any number of candidates, where value(candidate, feature) gives their features.
  template <std::invocable<Size, Index> Value>
  [[nodiscard]] std::vector<float> score(Size count, const Value& value) const {
    std::vector<float> x(Size{features_} * score_block), scores;
    for (Size first = 0; first < count; first += score_block) {
      const Size size = std::min<Size>(score_block, count - first);
      for (Size c = 0; c < size; ++c) {
        for (const Index f : used_) x[Size{f} * score_block + c] = value(first + c, f);
      }
      const std::array<float, score_block> some = score(x.data());
      scores.insert(scores.end(), some.begin(), some.begin() + size);
    }
    return scores;
  }

 private:
  /// So many units are computed for so many candidates at once that their sums stay in registers.
  static constexpr Size together = 4, run = 16;

  /// `weights` points to the last group of them that is in `starts` already.
  void add_units(std::size_t first, const std::array<float, together>& starts, const float* weights,
                 const float* x, float* scores) const {
    std::array<float, run> a, b, c, d;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    a.fill(starts[0]);
    b.fill(starts[1]);
    c.fill(starts[2]);
    d.fill(starts[3]);
    for (Size n = shared_; n < std::ssize(used_); ++n) {
      const float* row = x + Size{used_[n]} * score_block;
      weights += together;
      for (Size j = 0; j < run; ++j) {
        a[j] += weights[0] * row[j];
        b[j] += weights[1] * row[j];
        c[j] += weights[2] * row[j];
        d[j] += weights[3] * row[j];
      }
    }
    const auto term = [&](Size unit, float sum) { return output_[first + unit] * (sum + std::abs(sum)) / 2; };
    for (Size j = 0; j < run; ++j) scores[j] += term(0, a[j]) + term(1, b[j]) + term(2, c[j]) + term(3, d[j]);
  }

  Index features_;
  std::vector<Index> used_;  ///< The features that have any weight. The first `shared_` are shared.
  Size shared_ = 0;
  float bias_ = 0;
  /// `hidden_` has, for each group of units, their biases and then their weights of each used feature.
  std::vector<float> direct_, hidden_, output_;
};

}  // namespace drrec::detail
