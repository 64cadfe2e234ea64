#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "drrec/forms/detail/score_rows.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec::detail {

/// Chooses a combination's weights and floors on validation data.
///
/// Each part ranks the validation users once. A user's candidates are the items near the top of any part's
/// list, and a part gives an item that it does not list the score of its last. Only candidates are scored
/// after that, so trying a setting takes milliseconds.
class PartWeights {
 public:
  struct Choice {
    std::vector<double> weights, floors;
    double metric = 0;
  };

  PartWeights(const Holdout& validation, const FitOptions& monitor)
      : validation_(validation), monitor_(monitor) {}

  /// `cost` is the part's work for a query, in any unit. A combination may cost at most twice its most
  /// expensive part.
  DRREC_COLD void add(const Recommender& part, double cost = 0) {
    const Rankings lists = part.recommend(validation_.queries(), 2 * monitor_.k + 160);
    parts_.push_back({lists.items, {lists.scores.begin(), lists.scores.end()}, part.model().dim() > 0, cost});
  }

  /// Starts from the best part, and adds the one that helps most for as long as that gains `least_gain`, as a
  /// share. A part that is not added has a weight of 0.
  DRREC_COLD Choice choose(Index most, double least_gain) {
    gather_candidates();
    const std::size_t count = parts_.size();
    Choice best{std::vector<double>(count), std::vector<double>(count, FormPart{}.floor), -1};
    for (Index used = 0; used < most; ++used) {
      Choice next = best;
      for (std::size_t part = 0; part < count; ++part) {
        if (best.weights[part] > 0 || (used > 1 && !can_afford(best, part))) continue;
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

  /// Call `choose` first.
  [[nodiscard]] double metric_of(const Choice& choice) const {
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
    std::vector<double> gains(monitor_.k, 1), ideal{0};
    for (Index rank = 0; rank < monitor_.k; ++rank) {
      if (monitor_.watch == Watch::ndcg) gains[rank] = 1 / std::log2(rank + 2.0);
      ideal.push_back(ideal.back() + gains[rank]);
    }
    double sum = 0;
    for (const User& user : users_) {
      const float* scores = total.data() + user.first;
      const Index wanted = validation_.truth_size(user.query);
      for (const Index hit : user.hits) {
        Index rank = 0;  // A tie counts against the hit.
        for (Size n = 0; n < user.count; ++n) rank += scores[n] >= scores[hit] ? 1 : 0;
        if (rank < 1 || rank > monitor_.k) continue;
        sum +=
            gains[rank - 1] / (monitor_.watch == Watch::ndcg ? ideal[std::min(wanted, monitor_.k)] : wanted);
      }
    }
    return sum / validation_.queries().size();
  }

 private:
  struct Part {
    Csr lists;
    std::vector<float> listed_scores;
    bool has_vectors;
    double cost;
    std::vector<float> scores = {};  ///< Of each candidate. Without vectors, as a share of the user's best.
    double spread = 0;               ///< How far its term typically falls from the first place to the kth.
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

  /// Users with no hit among their candidates score 0 whatever the weights, and are left out.
  DRREC_COLD void gather_candidates() {
    const Csr& truth = validation_.truth();
    std::vector<Index> place(truth.cols(), no_index), items;
    for (Index q = 0; q < truth.rows(); ++q) {
      items.clear();
      for (const Part& part : parts_) {
        const Span<const Index> list = part.lists.row(q);
        for (const Index item : list.subspan(0, std::min<Size>(list.size(), 2 * Size{monitor_.k}))) {
          if (place[item] != no_index) continue;
          place[item] = static_cast<Index>(items.size());
          items.push_back(item);
        }
      }
      User user{q, candidates_, std::ssize(items), {}};
      for (const Index item : truth.row(q)) {
        if (place[item] != no_index) user.hits.push_back(place[item]);
      }
      if (!user.hits.empty() && !validation_.queries().is_cold(q)) {
        for (Part& part : parts_) add_scores(part, user, place);
        candidates_ += user.count;
        users_.push_back(std::move(user));
      }
      for (const Index item : items) place[item] = no_index;
    }
    for (Part& part : parts_) {
      part.spread = std::clamp(part.spread / static_cast<double>(users_.size() + 1), 1e-3, 1e6);
      part.scores.resize(padded_length(to_index("the parts' candidates", candidates_)));
    }
  }

  struct User {
    Index query;
    Size first, count;
    std::vector<Index> hits;  ///< Their places among the user's candidates.
  };

  void add_scores(Part& part, const User& user, const std::vector<Index>& place) const {
    const Span<const Index> list = part.lists.row(user.query);
    const float* scores = part.listed_scores.data() + part.lists.offsets()[user.query];
    const float scale = part.has_vectors ? 1 : 1 / std::max(scores[0], smallest<float>);
    part.scores.resize(user.first + user.count, scores[list.size() - 1] * scale);
    for (Size n = 0; n < list.size(); ++n) {
      if (place[list[n]] != no_index) part.scores[user.first + place[list[n]]] = scores[n] * scale;
    }
    const auto term = [&](float score) { return part.has_vectors ? score : log_share(score, scale, 0.01F); };
    part.spread += term(scores[0]) - term(scores[std::min<Size>(monitor_.k, list.size() - 1)]);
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

  const Holdout& validation_;
  FitOptions monitor_;
  std::vector<Part> parts_;
  std::vector<User> users_;
  Size candidates_ = 0;
};

}  // namespace drrec::detail
