#pragma once

#include <cmath>
#include <string>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/state.hpp"
#include "drrec/optim/detail/listed_rows.hpp"
#include "drrec/optim/row_gradient.hpp"

namespace drrec {

/// The hyperparameters of `Adam`. The defaults are PyTorch's, and there is no weight decay.
struct AdamOptions {
  double lr = 1e-3;       ///< The learning rate.
  double beta1 = 0.9;     ///< The decay of the gradient's running mean.
  double beta2 = 0.999;   ///< The decay of the squared gradient's running mean.
  double epsilon = 1e-8;  ///< Added to the denominator, after the square root.
  /// A step on a `RowGradient` changes only the rows that are in the gradient, and their moments. Its time
  /// then hardly grows with the table.
  bool lazy = false;
};

namespace detail {

template <std::floating_point T>
struct AdamScales {
  T step_size;   ///< lr, with the mean's bias correction.
  T root_scale;  ///< The square's bias correction.
};

template <std::floating_point T>
struct AdamUpdate {
  Rows<T> parameters;
  Rows<T> means;
  Rows<T> squares;
  T mean_rate;    ///< 1 - beta1.
  T square_rate;  ///< 1 - beta2.
  Stepwise<AdamScales<T>> scales;
  T epsilon;

  /// `gradient(at)` gives the gradient of the first `count` values of a row.
  DRREC_HOST_DEVICE void apply(auto lanes, Index row, Index count, auto gradient) const {
    T *p = parameters.row(row), *m = means.row(row), *v = squares.row(row);
    const AdamScales<T> now = scales.get();
    lanes.each(count, [&](auto at) {
      const auto g = gradient(at);
      const auto mean = at(m) + mean_rate * (g - at(m));
      const auto square = at(v) + square_rate * (g * g - at(v));
      at.store(m, mean);
      at.store(v, square);
      at.store(p, at(p) - now.step_size * mean / (sqrt(square) * now.root_scale + epsilon));
    });
  }
};

template <std::floating_point T>
struct DenseAdam {
  AdamUpdate<T> update;
  Rows<const T> gradient;
  Size size;  ///< A flat array's last row may be short.

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    const auto count = static_cast<Index>(min<Size>(gradient.cols(), size - Size{row} * gradient.cols()));
    update.apply(lanes, row, count, [&](auto at) { return at(gradient.row(row)); });
  }
};

template <std::floating_point T>
struct GroupedAdam {
  AdamUpdate<T> update;
  const Index* offsets;
  const Index* order;
  Rows<const T> values;

  DRREC_HOST_DEVICE void operator()(auto lanes, Index row) const {
    apply_sum(lanes, update, row, values, order + offsets[row], offsets[row + 1] - offsets[row]);
  }
};

}  // namespace detail

/// Adam (Kingma and Ba, 2015), as PyTorch computes it. Use one object per table or array; the first step
/// fixes its shape.
template <Backend B, std::floating_point T = float>
class Adam {
 public:
  /// Throws `OptionError` unless `lr` and `epsilon` are positive and both betas are in [0, 1).
  explicit Adam(B& backend, AdamOptions options = {}) : backend_(&backend), options_(options) {
    detail::require_positive("lr", options.lr);
    detail::require_fraction("beta1", options.beta1);
    detail::require_fraction("beta2", options.beta2);
    detail::require_positive("epsilon", options.epsilon);
  }

  /// For a schedule. It applies from the next step on, and is not part of the state.
  void set_lr(double lr) {
    detail::require_positive("lr", lr);
    options_.lr = lr;
  }

  /// Updates `table` in place from a dense gradient of the same shape.
  void step(MatrixOn<T, B> table, MatrixOn<const T, B> d_table) {
    detail::require_shape("Adam: d_table", d_table, table.rows(), table.cols());
    backend_->for_each_row(work(table),
                           detail::DenseAdam<T>{advance(table, size_of(table)), d_table, size_of(table)});
  }

  /// Rows that are not in the gradient have a gradient of 0, and their momentum still moves them, unless
  /// `lazy` is set.
  void step(MatrixOn<T, B> table, const RowGradient<B, T>& d_table) {
    const SpanOn<const Index, B> rows = d_table.rows();
    if (!rows.empty()) detail::require_shape("Adam: d_table", d_table.values(), rows.size(), table.cols());
    detail::require_indices("Adam: d_table", rows, no_index, table.rows());
    const detail::AdamUpdate<T> update = advance(table, size_of(table));
    order_.resize(d_table.capacity());
    if (options_.lazy) {
      backend_->sort_by_key(rows, table.rows(), order_.data());
      backend_->for_each_row(work(d_table.values()),
                             detail::EachListedRow<T, detail::AdamUpdate<T>>{
                                 update, rows.data(), order_.data(), d_table.values()});
    } else {
      offsets_.resize(Size{table.rows()} + 1);
      backend_->group_by_key(rows, table.rows(), offsets_.data(), order_.data());
      backend_->for_each_row(
          work(table), detail::GroupedAdam<T>{update, offsets_.data(), order_.data(), d_table.values()});
    }
  }

  /// For a flat array of parameters.
  void step_flat(SpanOn<T, B> values, SpanOn<const T, B> d_values) {
    detail::require_size("Adam: d_values", d_values, values.size());
    constexpr Index width = 128;
    const Index rows = detail::to_index("Adam: values", detail::ceil_div(values.size(), width));
    const MatrixOn<T, B> table(values.data(), rows, width);
    backend_->for_each_row(
        work(table),
        detail::DenseAdam<T>{advance(table, values.size()), {d_values.data(), rows, width}, values.size()});
  }

  /// Passes the moments and the step count to the visitor, under names that start with `name`. `values` is
  /// the number of parameters.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit, const std::string& name, Size values) {
    prepare(values);
    visit(name + ".steps", steps_);
    visit(name + ".means", means_.view());
    visit(name + ".squares", squares_.view());
  }

 private:
  void prepare(Size values) {
    if (means_.data() == nullptr) {
      means_ = {*backend_, values};
      squares_ = {*backend_, values};
    }
    detail::require(values == means_.size(), "Adam serves one table, of ", means_.size(), " values, not ",
                    values);
  }

  static Size size_of(MatrixOn<T, B> table) { return Size{table.rows()} * table.cols(); }
  static detail::Work<T> work(MatrixOn<const T, B> table) { return {table.rows(), 4 * Size{table.cols()}}; }

  detail::AdamUpdate<T> advance(MatrixOn<T, B> table, Size values) {
    prepare(values);
    detail::require_shape("Adam serves one table, and so the table", table, table.rows(),
                          cols_ > 0 ? cols_ : table.cols());
    cols_ = table.cols();
    // A replay of this step runs nothing else of Adam's on the host, so this also counts the step.
    const auto scales_at = [this, step = steps_ + 1](Size later) {
      steps_ = step + later;
      const auto t = static_cast<double>(steps_);
      return detail::AdamScales<T>{static_cast<T>(options_.lr / (1 - std::pow(options_.beta1, t))),
                                   static_cast<T>(1 / std::sqrt(1 - std::pow(options_.beta2, t)))};
    };
    return {table,
            {means_.data(), table.rows(), table.cols()},
            {squares_.data(), table.rows(), table.cols()},
            static_cast<T>(1 - options_.beta1),
            static_cast<T>(1 - options_.beta2),
            backend_->stepwise(scales_at),
            static_cast<T>(options_.epsilon)};
  }

  B* backend_;
  AdamOptions options_;
  Size steps_ = 0;
  Buffer<T, B> means_, squares_;
  Index cols_ = 0;
  Buffer<Index, B> offsets_, order_;
};

}  // namespace drrec
