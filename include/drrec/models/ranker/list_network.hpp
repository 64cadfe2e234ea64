#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "drrec/backend/detail/host_workers.hpp"
#include "drrec/core/tensors.hpp"
#include "drrec/loss/list_softmax.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/linear.hpp"
#include "drrec/registry/ranking_examples.hpp"
#include "drrec/sequence/group_weights.hpp"

namespace drrec::detail {

struct ListNetworkOptions {
  Index hidden = 32;  ///< With 0 there is only the linear term.
  Index steps = 600, batch = 64;
  double lr = 0.01, weight_decay = 0.3;
  double group_dro = 0;  ///< The strength of `GroupWeights` over the windows.
  std::uint64_t seed = 1;
};

/// Trains a linear term plus one hidden layer, on standardised features, under a softmax over each list.
template <Backend B>
class ListNetwork {
 public:
  DRREC_COLD ListNetwork(B& backend, const RankingExamples& examples, const ListNetworkOptions& options)
      : backend_(backend),
        examples_(examples),
        options_(options),
        parameters_(backend, {{.lr = options.lr}, options.seed}),
        direct_(parameters_.get("direct.weights", examples.features, 1, Start::constant(0))),
        linear_(backend, parameters_, "direct", {examples.features, 1, false}),
        loss_(backend) {
    require(!examples.lists.empty(), "there is no list to learn from");
    if (options.hidden > 0) {
      first_.emplace(backend, parameters_, "first", LinearOptions{examples.features, options.hidden});
      parameters_.get("second.weights", options.hidden, 1, Start::normal(0.05));
      second_.emplace(backend, parameters_, "second", LinearOptions{options.hidden, 1, false});
    }
    standardise();
    weigh_windows();
  }

  /// One step of AdamW, whose rate falls in a straight line.
  void step(Index number) {
    load_batch(number);
    const Index count = x_.rows();
    scores_.resize(count, 1);
    d_scores_.resize(count, 1);
    linear_.forward(x_, scores_);
    if (first_) {
      hidden_.resize(count, options_.hidden);
      d_hidden_.resize(count, options_.hidden);
      first_->forward(x_, hidden_);
      activate<Activation::relu>(backend_, hidden_);
      second_->forward(hidden_, d_scores_);
      ops::add_scaled(backend_, 1, d_scores_, scores_);
    }
    loss_.forward_backward({offsets_, labels_, groups_ ? groups_->gather(picks_) : SpanOn<const float, B>()},
                           scores_.values(), d_scores_.values());
    if (groups_) groups_->update(picks_, loss_.losses());
    parameters_.clear_gradients();
    linear_.backward(x_, d_scores_);
    if (first_) {
      second_->backward(hidden_, d_scores_, d_hidden_);
      activate_backward<Activation::relu>(backend_, hidden_, d_hidden_);
      first_->backward(x_, d_hidden_);
    }
    const double lr = options_.lr * (1 - 0.98 * number / options_.steps);
    parameters_.visit([&](Parameter<B>& one) {
      ops::scale(backend_, 1 - lr * options_.weight_decay, one.values, one.values);
    });
    parameters_.set_lr(lr);
    parameters_.update();
  }

  /// Adds the tensors that `Network` reads. The standardisation is folded into them.
  DRREC_COLD void keep(Tensors& tensors) {
    const Index inputs = examples_.features, units = options_.hidden;
    const auto values = [&](const char* name, Index rows, Index cols) {
      return units > 0 ? to_host(backend_, parameters_.get(name, rows, cols).values.values())
                       : std::vector<float>();
    };
    const std::vector<float> direct = to_host(backend_, direct_.values.values()),
                             first = values("first.weights", inputs, units),
                             biases = values("first.bias", 1, units);
    std::vector<float> weights;
    for (Index unit = 0; unit <= units; ++unit) {
      float bias = unit > 0 ? biases[unit - 1] : 0;
      for (Index f = 0; f < inputs; ++f) {
        const float weight = (unit > 0 ? first[f * units + unit - 1] : direct[f]) * scales_[f];
        weights.push_back(weight * RankingExamples::steps);
        bias -= weight * means_[f];
      }
      weights.push_back(bias);
    }
    tensors.add("network.weights", std::move(weights), {units + 1, inputs + 1});
    tensors.add("network.output", values("second.weights", units, 1));
  }

 private:
  using List = RankingExamples::List;

  /// A user with many truth items counts for a little more than one with few.
  static float label_of(const List& list) {
    return std::pow(static_cast<float>(std::min(list.reachable, 20)), -0.75F);
  }

  /// A feature that never varies gets a scale of 0, and so no weight.
  DRREC_COLD void standardise() {
    const Index width = examples_.features;
    std::vector<Size> sums(width), squares(width);
    Size count = 0;
    for (const List* list : examples_.lists) {
      for (const std::int16_t* row = list->features.data();
           row < list->features.data() + list->features.size(); row += width, ++count) {
        for (Index f = 0; f < width; ++f) {
          sums[f] += row[f];
          squares[f] += Size{row[f]} * row[f];
        }
      }
    }
    for (Index f = 0; f < width; ++f) {
      const double mean = 1.0 * sums[f] / count, variance = 1.0 * squares[f] / count - mean * mean;
      means_.push_back(static_cast<float>(mean));
      scales_.push_back(variance > 1e-3 ? static_cast<float>(1 / std::sqrt(variance + 25)) : 0);
    }
  }

  /// Each window's labels get a mean sum of 1, so that its loss says how hard it is, and not how busy.
  DRREC_COLD void weigh_windows() {
    std::vector<Index> windows;
    for (const List* list : examples_.lists) windows.push_back(list->window);
    std::vector<double> counts(std::ranges::max(windows) + 1), totals = counts;
    for (const List* list : examples_.lists) {
      ++counts[list->window];
      totals[list->window] += label_of(*list) * static_cast<double>(list->hits.size());
    }
    for (std::size_t n = 0; n < counts.size(); ++n)
      window_scales_.push_back(static_cast<float>(counts[n] / std::max(totals[n], 1e-9)));
    if (options_.group_dro > 0) groups_.emplace(backend_, windows, GroupWeightsOptions{options_.group_dro});
  }

  void load_batch(Index step) {
    const auto lists = static_cast<Index>(examples_.lists.size());
    const Index width = examples_.features;
    std::vector<Index> picks(options_.batch), offsets{0};
    for (Index n = 0; n < options_.batch; ++n) {
      const Size draw = Size{step} * options_.batch + n;
      picks[n] = Random(options_.seed, Purpose::sample_order, draw / lists)
                     .permuted(static_cast<Index>(draw % lists), lists);
      offsets.push_back(to_index("a batch's candidates",
                                 Size{offsets.back()} + examples_.size_of(*examples_.lists[picks[n]])));
    }
    x_.resize(offsets.back(), width);
    std::vector<float> labels(offsets.back());

    constexpr bool is_on_host = std::same_as<typename B::Space, Host>;
    staged_.resize(is_on_host ? 0 : Size{offsets.back()} * width);
    on_host(backend_, options_.batch, [&](Index n, int /*worker*/) {
      const List& list = *examples_.lists[picks[n]];
      float* __restrict x = (is_on_host ? x_.data() : staged_.data()) + Size{offsets[n]} * width;
      const float* __restrict means = means_.data(), * __restrict scales = scales_.data();
      for (Size first = 0; first < std::ssize(list.features); first += width) {
        for (Index f = 0; f < width; ++f) x[first + f] = (list.features[first + f] - means[f]) * scales[f];
      }
      for (const Index hit : list.hits)
        labels[offsets[n] + hit] = label_of(list) * window_scales_[list.window];
    });
    if (!is_on_host) backend_.copy(x_.data(), staged_.data(), staged_.size() * sizeof(float));
    labels_ = {backend_, labels};
    store(backend_, picks, picks_);
    store(backend_, offsets, offsets_);
  }

  B& backend_;
  const RankingExamples& examples_;
  ListNetworkOptions options_;
  Parameters<B> parameters_;
  Parameter<B>& direct_;
  Linear<B> linear_;
  std::optional<Linear<B>> first_, second_;
  ListSoftmaxLoss<B> loss_;
  std::optional<GroupWeights<B>> groups_;
  std::vector<float> means_, scales_, window_scales_, staged_;
  Matrix<float, B> x_, hidden_, d_hidden_, scores_, d_scores_;
  Buffer<float, B> labels_;
  Buffer<Index, B> offsets_, picks_;
};

}  // namespace drrec::detail
