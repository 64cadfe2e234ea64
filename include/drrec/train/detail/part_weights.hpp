#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "drrec/forms/detail/score_rows.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/detail/window_lists.hpp"

namespace drrec::detail {

/// Chooses a combination's weights and floors on validation data.
///
/// It scores only the candidates that are near the top of some part's list, so trying a setting takes
/// milliseconds.
class PartWeights {
 public:
  struct Choice {
    std::vector<double> weights, floors;
    double metric = 0;  ///< The sum over the lists.
  };

  /// `forms` are those of the first parts of the examples. `costs` is empty, or has each one's work for a
  /// query, in any unit. A blend may cost at most twice its most expensive part.
  DRREC_COLD PartWeights(const RankingExamples& examples, const std::vector<Form>& forms,
                         const FitOptions& monitor, const std::vector<double>& costs = {})
      : monitor_(monitor) {
    for (std::size_t n = 0; n < forms.size(); ++n)
      parts_.push_back({forms[n].has_vectors(), costs.empty() ? 0 : costs[n]});
    for (const RankingExamples::List* list : examples.lists) add(examples, *list);
    for (Part& part : parts_) {
      part.spread = std::clamp(part.spread / static_cast<double>(users_.size() + 1), 1e-3, 1e6);
      part.scores.resize(padded_length(to_index("the parts' candidates", std::ssize(part.scores))));
    }
  }

  /// Starts from the part `first` or else the best, and adds the one that helps most for as long as that
  /// gains `least_gain`, as a share. A part that is not added has a weight of 0.
  [[nodiscard]] DRREC_COLD Choice choose(Index most, double least_gain,
                                         std::optional<std::size_t> first = {}) const {
    const std::size_t count = parts_.size();
    Choice best{std::vector<double>(count), std::vector<double>(count, FormPart{}.floor), -1};
    for (Index used = 0; used < most; ++used) {
      Choice next = best;
      for (std::size_t part = 0; part < count; ++part) {
        if (best.weights[part] > 0 || (used > 1 && !can_afford(best, part)) ||
            (used == 0 && first.value_or(part) != part))
          continue;
        Choice with = best;
        for (const double share : used == 0 ? std::vector{1.0} : std::vector{0.1, 0.3, 1.0, 3.0})
          offer(with, &Choice::weights, part, share / parts_[part].spread);
        if (with.weights[part] == 0) continue;
        if (used > 0) refine(with);
        if (with.metric > next.metric) next = with;
      }
      if (next.metric <= best.metric + least_gain * std::abs(best.metric)) break;
      best = next;
    }
    return best;
  }

  [[nodiscard]] double metric_of(const Choice& choice) const {
    const std::vector<double> each = metrics_of(choice);
    return std::accumulate(each.begin(), each.end(), 0.0);
  }

  /// For each list.
  [[nodiscard]] std::vector<double> metrics_of(const Choice& choice) const {
    std::vector<float> total(parts_.front().scores.size());
    for (std::size_t n = 0; n < parts_.size(); ++n) {
      const auto weight = static_cast<float>(choice.weights[n]), floor = static_cast<float>(choice.floors[n]);
      if (weight == 0) continue;
      if (parts_[n].has_vectors) {
        detail::add_scores(std::ssize(total), weight, parts_[n].scores.data(), total.data());
      } else {
        add_log_shares(std::ssize(total), weight, parts_[n].scores.data(), 1, floor, total.data());
      }
    }
    std::vector<double> each(users_.size());
    std::ranges::transform(users_, each.begin(), [&](const User& user) {
      return metric_of_hits({total.data() + user.first, user.count}, user.hits, user.wanted, monitor_);
    });
    return each;
  }

 private:
  struct Part {
    bool has_vectors;
    double cost;
    std::vector<float> scores = {};  ///< Of each candidate. Without vectors, as a share of the user's best.
    double spread = 0;               ///< How far its term typically falls from the first place to the 20th.
  };

  struct User {
    Size first, count;
    Index wanted;
    std::vector<Index> hits;  ///< Their places among the user's candidates.
  };

  /// The limit is 1.6 and not 2, because parts that are served together evict each other from the cache.
  [[nodiscard]] bool can_afford(const Choice& choice, std::size_t added) const {
    double total = 0, largest = 0;
    for (std::size_t n = 0; n < parts_.size(); ++n) {
      if (choice.weights[n] == 0 && n != added) continue;
      total += parts_[n].cost;
      largest = std::max(largest, parts_[n].cost);
    }
    return total <= 1.6 * largest;
  }

  DRREC_COLD void add(const RankingExamples& examples, const RankingExamples::List& list) {
    const auto value = [&](Index c, Size part, Index feature) {
      return examples.value(list, c, part * part_features + feature);
    };
    const Index count = examples.size_of(list);
    float first = 0;
    for (Index c = 0; c < count; ++c) first = std::max(first, value(c, 0, part_rank));
    const float least = first - std::log(2.F * static_cast<float>(monitor_.k) + 0.5F);
    User& user = users_.emplace_back(User{std::ssize(parts_[0].scores), 0, list.wanted, {}});
    for (Index c = 0; c < count; ++c) {
      float rank = 0;
      for (Size part = 0; part < std::ssize(parts_); ++part) rank = std::max(rank, value(c, part, part_rank));
      if (rank <= std::max(least, 0.F)) continue;
      if (std::ranges::count(list.hits, c) > 0) user.hits.push_back(static_cast<Index>(user.count));
      ++user.count;
      for (Size part = 0; part < std::ssize(parts_); ++part) {
        const float score = value(c, part, part_score);
        parts_[part].scores.push_back(parts_[part].has_vectors ? score : std::exp(score) - least_share);
      }
    }
    for (Size part = 0; part < std::ssize(parts_); ++part) parts_[part].spread -= value(0, part, part_spread);
  }

  /// Takes `value`, rounded to three digits, if that gains.
  bool offer(Choice& choice, std::vector<double> Choice::*field, std::size_t part, double value) const {
    value = std::clamp(value, 1e-6, 1e6);
    const double digits = std::pow(10.0, std::max(2 - std::floor(std::log10(value)), 0.0));
    Choice other = choice;
    (other.*field)[part] = std::round(value * digits) / digits;
    other.metric = metric_of(other);
    if (other.metric <= choice.metric) return false;
    choice = std::move(other);
    return true;
  }

  DRREC_COLD void refine(Choice& choice) const {
    for (const double factor : {2.0, 1.4, 1.2}) {
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        if (choice.weights[part] == 0) continue;
        const auto climb = [&](std::vector<double> Choice::*field, double step) {
          if (!offer(choice, field, part, (choice.*field)[part] * step)) step = 1 / step;
          for (int moves = 0; moves < 3 && offer(choice, field, part, (choice.*field)[part] * step);) ++moves;
        };
        climb(&Choice::weights, factor);
        if (!parts_[part].has_vectors && factor > 1.3) climb(&Choice::floors, factor * factor);
      }
    }
  }

  FitOptions monitor_;
  std::vector<Part> parts_;
  std::vector<User> users_;
};

}  // namespace drrec::detail
