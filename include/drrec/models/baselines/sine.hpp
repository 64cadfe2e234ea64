#pragma once

#include "drrec/models/baselines/detail/attention.hpp"
#include "drrec/models/baselines/detail/sequence_model.hpp"

namespace drrec::baselines {

/// Lists the columns of a row's `count` largest scores, and overwrites those scores with -1e30.
template <std::floating_point T>
struct ChooseLargest {
  // The rest serves `SineNetwork`, and is not public API.
  T* scores;
  Index columns, count;
  Index* chosen;

  DRREC_HOST_DEVICE void operator()(Size row) const {
    T* own = scores + row * columns;
    for (Index k = 0; k < count; ++k) {
      Index best = 0;
      for (Index m = 1; m < columns; ++m) best = own[m] > own[best] ? m : best;
      chosen[row * count + k] = best;
      own[best] = T(-1e30);
    }
  }
};

/// SINE (Tan et al., 2021). A history activates a few of the learned prototypes, and gets an interest for
/// each. It then guesses the next intent, which merges the interests into one vector:
///
///   z = pool(x),   c = the prototypes with the largest z . c,   gated = sigmoid(z . c) c
///   P = softmax over the prototypes of cos(x, c) / 0.07
///   v = the sum of x, by the softmax over the history of logits(x) P
///   intent = [the mean of v; pool(x + P gated)] W
///   out = the sum of v, by the softmax of v . intent
template <Backend B, std::floating_point T>
class SineNetwork {
  using Out = MatrixOn<T, B>;
  static constexpr double sharpness = 1 / 0.07;
  static constexpr ops::Write add = ops::Write::add;

 public:
  // The rest serves `Sine`, and is not public API.
  static constexpr bool causal = false;

  static Description describe() {
    Option interests = interests_option(2);
    interests.help = "The number of prototypes that a history activates";
    Description model = describe_sequence_model(
        "sine", "SINE", "Interests from a pool of prototypes, merged by a guess of the next intent",
        {interests,
         {.name = "prototypes",
          .value = 10,
          .help = "The size of the pool",
          .range = {1, 1 << 16},
          .search = {10, 50, 200}}});
    model.check = [](const Settings& s) {
      if (s["interests"].as<Index>() > s["prototypes"].as<Index>())
        throw OptionError("`interests` must be at most `prototypes`");
    };
    return model;
  }

  SineNetwork(B& backend, Parameters<B, T>& parameters, const Settings& settings)
      : backend_(backend),
        count_(settings["interests"].as<Index>()),
        dim_(settings["dim"].as<Index>()),
        prototypes_(parameters.get("prototypes", settings["prototypes"].as<Index>(), dim_)),
        summary_pool_(backend, parameters, "summary", settings, 1),
        guess_pool_(backend, parameters, "guess", settings, 1),
        logits_(backend, parameters, "interests", settings, count_),
        intent_layer_(backend, parameters, "intent", {2 * dim_, dim_, false}),
        active_(backend) {}

  [[nodiscard]] Outputs outputs() const { return {}; }

  void forward(const Pass<B, T>& pass, Out out) {
    const Segments<B, T>& histories = pass.histories;
    assign_equal(active_, out.rows(), count_);
    activate_prototypes(pass, out);
    assign_items(pass);

    logits_.forward(histories, pass.x, sized_like(f_, p_));
    ops::multiply_elements(backend_, f_, p_, sized_like(attention_, p_));
    histories.softmax(attention_);
    histories.pool(attention_, pass.x, sized_like(v_, c_));

    ops::copy(backend_, pass.x, sized_like(shifted_, pass.x));
    histories.spread(p_, gated_, shifted_, add);
    const Out joined = sized(joined_, out.rows(), 2 * dim_);
    ops::fill(backend_, 1.0 / count_, sized_like(evenly_, gates_));
    active_.pool(evenly_, v_, joined.middle_cols(0, dim_));
    guess_pool_.forward(histories, shifted_, joined.middle_cols(dim_, dim_));
    intent_layer_.forward(joined, sized_like(intent_, out));

    active_.match(v_, intent_, sized_like(shares_, gates_));
    active_.softmax(shares_);
    active_.pool(shares_, v_, out);
  }

  void backward(const Pass<B, T>& pass, Out /*out*/, Out d_out, Out d_x) {
    const Segments<B, T>& histories = pass.histories;
    active_.spread(shares_, d_out, sized_like(d_v_, v_));
    active_.match(v_, d_out, sized_like(d_column_, shares_));
    active_.softmax_backward(shares_, d_column_);
    active_.spread(d_column_, intent_, d_v_, add);
    const Out d_intent = d_out, d_joined = sized_like(d_joined_, joined_);
    active_.pool(d_column_, v_, d_intent);

    intent_layer_.backward(joined_, d_intent, d_joined);
    active_.spread(evenly_, d_joined.middle_cols(0, dim_), d_v_, add);
    ops::fill(backend_, 0, sized_like(d_tokens_, d_x));
    guess_pool_.backward(histories, shifted_, d_joined.middle_cols(dim_, dim_), d_tokens_);
    ops::add_scaled(backend_, 1, d_tokens_, d_x);
    histories.match(d_tokens_, gated_, sized_like(d_p_, p_));
    histories.pool(p_, d_tokens_, sized_like(d_gated_, c_));

    histories.spread(attention_, d_v_, d_x, add);
    histories.match(pass.x, d_v_, sized_like(d_attention_, p_));
    histories.softmax_backward(attention_, d_attention_);
    ops::multiply_elements(backend_, d_attention_, f_, sized_like(d_term_, p_));
    ops::add_scaled(backend_, 1, d_term_, d_p_);
    ops::multiply_elements(backend_, d_attention_, p_, d_term_);
    logits_.backward(histories, d_term_, d_x);

    assign_items_backward(histories, d_x);
    activate_prototypes_backward(pass, d_out, d_x);
  }

 private:
  void activate_prototypes(const Pass<B, T>& pass, Out like) {
    summary_pool_.forward(pass.histories, pass.x, sized_like(z_, like));
    ops::multiply(backend_, z_, prototypes_.values, sized(scores_, z_.rows(), prototypes_.values.rows()),
                  {.transpose_b = true});
    chosen_.resize(active_.tokens());
    ops::for_each(backend_, z_.rows(),
                  ChooseLargest<T>{scores_.data(), scores_.cols(), count_, chosen_.data()});
    ops::gather_rows(backend_, prototypes_.values, chosen_, sized(c_, active_.tokens(), dim_));
    active_.match(c_, z_, sized(gates_, c_.rows(), 1));
    activate<Activation::sigmoid>(backend_, gates_.values());
    ops::scale_rows(backend_, gates_.values(), c_, sized_like(gated_, c_));
  }

  /// From `d_gated_` and `d_c_`.
  void activate_prototypes_backward(const Pass<B, T>& pass, Out d_z, Out d_x) {
    ops::row_dots(backend_, d_gated_, c_, d_column_.values());
    activate_backward<Activation::sigmoid>(backend_, gates_.values(), d_column_.values());
    ops::scale_rows(backend_, gates_.values(), d_gated_, d_gated_);
    ops::add_scaled(backend_, 1, d_gated_, d_c_);
    active_.spread(d_column_, z_, d_c_, add);
    ops::scatter_add_rows(backend_, d_c_, chosen_, prototypes_.gradient);
    active_.pool(d_column_, c_, d_z);
    summary_pool_.backward(pass.histories, pass.x, d_z, d_x);
  }

  void assign_items(const Pass<B, T>& pass) {
    x_scales_.resize(pass.x.rows());
    c_scales_.resize(c_.rows());
    ops::unit_rows(backend_, pass.x, sized_like(unit_x_, pass.x), x_scales_);
    ops::unit_rows(backend_, c_, sized_like(unit_c_, c_), c_scales_);
    pass.histories.match(unit_x_, unit_c_, sized(p_, pass.x.rows(), count_));
    ops::scale(backend_, sharpness, p_.values(), p_.values());
    ops::softmax_rows(backend_, p_);
  }

  /// From `d_p_`. Overwrites `d_c_`.
  void assign_items_backward(const Segments<B, T>& histories, Out d_x) {
    ops::softmax_rows_backward(backend_, p_, d_p_);
    ops::scale(backend_, sharpness, d_p_.values(), d_p_.values());
    histories.spread(d_p_, unit_c_, d_tokens_);
    ops::unit_rows_backward(backend_, unit_x_, x_scales_, d_tokens_);
    ops::add_scaled(backend_, 1, d_tokens_, d_x);
    histories.pool(d_p_, unit_x_, sized_like(d_c_, c_));
    ops::unit_rows_backward(backend_, unit_c_, c_scales_, d_c_);
  }

  B& backend_;
  Index count_, dim_;
  Parameter<B, T>& prototypes_;
  AttentionPool<B, T> summary_pool_, guess_pool_;
  AttentionLogits<B, T> logits_;
  Linear<B, T> intent_layer_;
  Segments<B, T> active_;  ///< Its tokens are each history's active prototypes.
  Buffer<Index, B> chosen_;
  Buffer<T, B> x_scales_, c_scales_;
  Matrix<T, B> z_, scores_, c_, gates_, gated_, unit_x_, unit_c_, p_, f_, attention_, v_, shifted_, evenly_,
      joined_, intent_, shares_;
  Matrix<T, B> d_v_, d_column_, d_joined_, d_tokens_, d_p_, d_gated_, d_attention_, d_term_, d_c_;
};

/// The model `sine`, for a `Registry`: SINE (Tan et al., 2021). It merges the interests of a few learned
/// prototypes into one vector for each user. `SineNetwork` has the equations.
template <Backend B, std::floating_point T = float>
using Sine = SequenceModel<B, T, SineNetwork<B, T>>;

}  // namespace drrec::baselines
