#pragma once

#include <string>
#include <vector>

#include "drrec/models/baselines/detail/routing.hpp"
#include "drrec/models/baselines/detail/sequence_model.hpp"
#include "drrec/nn/activation.hpp"
#include "drrec/nn/gru.hpp"

namespace drrec::baselines {

/// MGNM's sequential capsules. The votes are u = h S. After the first round of routing, they gain the states
/// of a bidirectional GRU over them.
template <Backend B, std::floating_point T>
class SequentialCapsules {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;

 public:
  // The rest serves `MgnmNetwork`, and is not public API.
  SequentialCapsules(B& backend, Parameters<B, T>& parameters, const Settings& settings, Index level)
      : backend_(&backend),
        dim_(settings["dim"].as<Index>()),
        half_(dim_ / 2),
        vote_(backend, parameters, "vote" + std::to_string(level), {dim_, dim_, false}),
        onward_(backend, parameters, "onward" + std::to_string(level), {dim_, half_}),
        back_(backend, parameters, "back" + std::to_string(level), {dim_, dim_ - half_, true}),
        routing_(backend, settings, level) {}

  void forward(const Pass<B, T>& pass, In h, Out capsules) {
    vote_.forward(h, sized_like(votes_, h));
    const Out ordered = sized_like(ordered_, h);
    onward_.forward(onward_context_, pass.histories, votes_, ordered.middle_cols(0, half_));
    back_.forward(back_context_, pass.histories, votes_, ordered.middle_cols(half_, dim_ - half_));
    ops::add_scaled(*backend_, 1, votes_, ordered);
    routing_.forward(pass, votes_, ordered, capsules);
  }

  /// Overwrites `d_capsules`, and adds to `d_h`.
  void backward(const Pass<B, T>& pass, In h, Out d_capsules, Out d_h) {
    const Out d_ordered = sized_like(d_ordered_, h);
    routing_.backward(pass.histories, d_capsules, d_ordered);
    ops::copy(*backend_, d_ordered, sized_like(d_votes_, h));
    onward_.backward(onward_context_, votes_, d_ordered.middle_cols(0, half_), d_votes_, ops::Write::add);
    back_.backward(back_context_, votes_, d_ordered.middle_cols(half_, dim_ - half_), d_votes_,
                   ops::Write::add);
    vote_.backward(h, d_votes_, d_h, ops::Write::add);
  }

 private:
  B* backend_;
  Index dim_, half_;
  Linear<B, T> vote_;
  Gru<B, T> onward_, back_;
  typename Gru<B, T>::Context onward_context_, back_context_;
  Routing<B, T> routing_;
  Matrix<T, B> votes_, ordered_, d_votes_, d_ordered_;
};

/// Gives each history `length` slots, and finds the token in each slot, or `no_index`.
struct FillSlots {
  // The rest serves `MgnmNetwork`, and is not public API.
  const Index* offsets;
  Index length;
  Index* tokens;

  DRREC_HOST_DEVICE void operator()(Size slot) const {
    const auto token = static_cast<Index>(offsets[slot / length] + slot % length);
    tokens[slot] = token < offsets[slot / length + 1] ? token : no_index;
  }
};

/// MGNM (Tian et al., 2022). A history's items form a graph, and each level of a graph convolution over it
/// gives interests of its own, by sequential capsules:
///
///   A = sigmoid(x x'),   h_0 = x,   h_l = leaky_relu(A h_(l-1) W_l + b_l)
template <Backend B, std::floating_point T>
class MgnmNetwork {
  using In = MatrixOn<const T, B>;
  using Out = MatrixOn<T, B>;
  static constexpr ops::Write add = ops::Write::add;

 public:
  // The rest serves `Mgnm` and `MgnmPw`, and is not public API.
  static constexpr bool causal = false;

  static Description describe() {
    Option interests = interests_option(2);
    interests.help = "The number of vectors for each user at each level";
    Description model = describe_sequence_model(
        "mgnm", "MGNM", "Interests from each level of a graph convolution over the history",
        {interests,
         {.name = "levels",
          .value = 2,
          .help = "The number of levels, the items included",
          .range = {1, 8},
          .search = {1, 2, 3, 4}},
         lambda_option(),
         rounds_option()});
    model.check = [](const Settings& s) {
      if (s["dim"].as<Index>() < 2) throw OptionError("`dim` must be at least 2, for the two directions");
      if (s.number_or("lambda", 0) > 0 && s["interests"].as<Index>() * s["levels"].as<Index>() > 16)
        throw OptionError("with `lambda`, `interests` x `levels` must be at most 16");
    };
    return model;
  }

  MgnmNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : backend_(backend), outputs_{settings["interests"].as<Index>(), settings["levels"].as<Index>()} {
    const auto dim = settings["dim"].as<Index>();
    for (Index l = 0; l < outputs_.groups; ++l) {
      capsules_.emplace_back(backend, parameters, settings, l);
      if (l > 0)
        convolutions_.push_back({{backend, parameters, "convolution" + std::to_string(l), {dim, dim}}});
    }
  }

  [[nodiscard]] Outputs outputs() const { return outputs_; }

  void forward(const Pass<B, T>& pass, Out out) {
    const Segments<B, T>& histories = pass.histories;
    const Index slots = histories.size() * histories.longest();
    slots_.resize(slots);
    ops::for_each(backend_, slots, FillSlots{histories.offsets().data(), histories.longest(), slots_.data()});
    for (Index l = 0; l < outputs_.groups; ++l) {
      if (l > 0) {
        Convolution& c = convolutions_[l - 1];
        ops::gather_rows(backend_, level(pass, l - 1), slots_, sized(c.padded, slots, out.cols()));
        if (l == 1) {
          histories.match(pass.x, c.padded, sized(graph_, pass.x.rows(), histories.longest()));
          activate<Activation::sigmoid>(backend_, graph_.values());
        }
        histories.spread(graph_, c.padded, sized_like(c.mixed, pass.x));
        c.layer.forward(c.mixed, sized_like(c.h, pass.x));
        activate<Activation::leaky_relu>(backend_, c.h);
      }
      capsules_[l].forward(pass, level(pass, l), sized(own_, out.rows() / outputs_.groups, out.cols()));
      ops::copy(backend_, joined_rows(own_.view(), outputs_.interests), share_of(out, l));
    }
  }

  void backward(const Pass<B, T>& pass, Out /*out*/, Out d_out, Out d_x) {
    const Segments<B, T>& histories = pass.histories;
    ops::fill(backend_, 0, sized_like(d_h_, d_x));
    ops::fill(backend_, 0, sized_like(d_graph_, graph_));
    for (Index l = outputs_.groups - 1; l >= 0; --l) {
      ops::copy(backend_, share_of(d_out, l), joined_rows(own_.view(), outputs_.interests));
      capsules_[l].backward(pass, level(pass, l), own_, d_h_);
      if (l == 0) break;
      Convolution& c = convolutions_[l - 1];
      activate_backward<Activation::leaky_relu>(backend_, c.h, d_h_);
      c.layer.backward(c.mixed, d_h_, sized_like(d_mixed_, d_x));
      histories.pool(graph_, d_mixed_, sized_like(d_padded_, c.padded));
      histories.match(d_mixed_, c.padded, sized_like(d_term_, graph_));
      ops::add_scaled(backend_, 1, d_term_.values(), d_graph_.values());
      if (l == 1) {
        activate_backward<Activation::sigmoid>(backend_, graph_.values(), d_graph_.values());
        histories.spread(d_graph_, c.padded, d_x, add);
        histories.pool(d_graph_, pass.x, d_padded_, add);
      }
      ops::fill(backend_, 0, d_h_);
      ops::scatter_add_rows(backend_, d_padded_, slots_, d_h_);
    }
    ops::add_scaled(backend_, 1, d_h_, d_x);
  }

 private:
  struct Convolution {
    Linear<B, T> layer;
    Matrix<T, B> padded = {};  ///< The input, with a row for each slot.
    Matrix<T, B> mixed = {}, h = {};
  };

  [[nodiscard]] In level(const Pass<B, T>& pass, Index l) const {
    return l == 0 ? pass.x : convolutions_[l - 1].h;
  }

  /// A level's interests within the output, with one row for each history.
  [[nodiscard]] Out share_of(Out out, Index l) const {
    const Index width = outputs_.interests * out.cols();
    return joined_rows(out, outputs_.vectors()).middle_cols(l * width, width);
  }

  B& backend_;
  Outputs outputs_;
  std::vector<SequentialCapsules<B, T>> capsules_;
  std::vector<Convolution> convolutions_;
  Buffer<Index, B> slots_;
  Matrix<T, B> own_;  ///< One level's interests, or their gradient.
  Matrix<T, B> graph_, d_graph_, d_term_, d_h_, d_mixed_, d_padded_;
};

/// The model `mgnm`, for a `Registry`: MGNM (Tian et al., 2022). A user has `interests` vectors for each of
/// the `levels` of a graph convolution over their items. `MgnmNetwork` has the equations.
template <Backend B, std::floating_point T = float>
using Mgnm = SequenceModel<B, T, MgnmNetwork<B, T>>;

}  // namespace drrec::baselines
