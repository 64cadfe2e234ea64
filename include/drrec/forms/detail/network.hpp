#pragma once

#include <algorithm>
#include <array>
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

/// With x and a last input of 1, the score is `weights[0]` . x + the sum over h of `output[h]`
/// relu(`weights[h
/// + 1]` . x).
class Network {
 public:
  /// With no weights, every score is 0. That serves to collect the candidates to train on.
  DRREC_COLD Network(const Tensors& tensors, Index features) : features_(features) {
    if (!tensors.contains("network.weights")) return;
    const Span<const float> output = tensors.get<float>("network.output"),
                            weights =
                                tensors.get<float>("network.weights", {output.size() + 1, features + 1});
    output_.assign(output.begin(), output.end());
    for (Index f = 0; f < features; ++f) {
      bool is_used = false;
      for (Size h = 0; h <= output.size(); ++h) is_used = is_used || weights[h * (features + 1) + f] != 0;
      if (is_used) used_.push_back(f);
    }
    for (Size h = 0; h <= output.size(); ++h) {
      weights_.push_back(weights[h * (features + 1) + features]);
      for (const Index f : used_) weights_.push_back(weights[h * (features + 1) + f]);
    }
  }

  /// `x` has a row of `score_block` finite values for each feature.
  [[nodiscard]] std::array<float, score_block> score(const float* x) const {
    std::array<float, score_block> scores{};
    const float* weight = weights_.data();
    for (std::size_t h = 0; h <= output_.size() && !weights_.empty(); ++h) {
      std::array<float, score_block> sums;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      sums.fill(*weight++);
      for (const Index f : used_) {
        const float factor = *weight++, *row = x + Size{f} * score_block;
        for (Size c = 0; c < score_block; ++c) sums[c] += factor * row[c];
      }
      const float factor = h > 0 ? output_[h - 1] : 1, least = h > 0 ? 0 : -infinity<float>;
      for (Size c = 0; c < score_block; ++c) scores[c] += factor * (sums[c] < least ? least : sums[c]);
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
  Index features_;
  std::vector<Index> used_;
  std::vector<float> weights_, output_;  ///< For each unit, its bias and the weights of the used features.
};

}  // namespace drrec::detail
