#pragma once

// The model of docs/new-model.md, which is on the public API alone.

#include "drrec/models/registry.hpp"
#include "drrec/ops.hpp"
#include "drrec/optim/adam.hpp"
#include "drrec/optim/initialize.hpp"

namespace shop {

struct LessOne {
  DRREC_HOST_DEVICE float operator()(float score) const { return score - 1; }
};

namespace ops = drrec::ops;

/// Matrix factorisation with the loss  sum over events (u . v - 1)^2 + weight * sum over all pairs (u . v)^2.
template <drrec::Backend B>
class LeastSquares {
 public:
  static drrec::Description describe() {
    return {.name = "least-squares",
            .title = "Least squares",
            .options = {{"dim", 16, "The width of the vectors", {1, 1024}},
                        {.name = "weight",
                         .value = 0.1,
                         .help = "The weight of the pairs that have no event",
                         .search = {0.01, 0.03, 0.1, 0.3}},
                        drrec::seed_option()}};
  }

  LeastSquares(B& backend, const drrec::TrainingData& data, const drrec::Settings& settings)
      : backend_(backend),
        dim_(settings["dim"].as<drrec::Index>()),
        weight_(settings["weight"].as<double>()),
        errors_(backend, data.events) {
    drrec::fill_normal(backend, table_, 0.1, {settings["seed"].as<std::uint64_t>()});
  }

  [[nodiscard]] drrec::Index steps_per_epoch() const { return 1; }

  drrec::StepResult<B> step() {
    errors_.sampled_dots(users(table_), items(table_), errors_.values());
    ops::map(backend_, LessOne{}, errors_.values(), errors_.values());
    ops::multiply(backend_, users(table_), users(table_), user_gram_, {.transpose_a = true});
    ops::multiply(backend_, items(table_), items(table_), item_gram_, {.transpose_a = true});

    // Half the gradient, which is all the same to Adam.
    ops::multiply(backend_, users(table_), item_gram_, users(pairs_));
    ops::multiply(backend_, items(table_), user_gram_, items(pairs_));
    errors_.multiply(items(table_), users(d_table_));
    errors_.multiply_transposed(users(table_), items(d_table_));
    ops::add_scaled(backend_, weight_, pairs_, d_table_);
    adam_.step(table_, d_table_);

    ops::multiply_elements(backend_, errors_.values(), errors_.values(), squares_);
    ops::multiply_elements(backend_, user_gram_, item_gram_, user_gram_);
    drrec::StepResult<B> result{ops::sum(backend_, squares_),
                                ops::sum(backend_, user_gram_.values(), weight_)};
    result.report("mean_squared_error", ops::sum(backend_, squares_, 1.0 / errors_.entries()));
    return result;
  }

  void visit_parameters(const auto& visit) { visit("table", table_.view()); }

  void visit_state(drrec::StateVisitor<B> auto& visit) {
    visit("table", table_.values());
    adam_.visit_state(visit, "adam", table_.values().size());
  }

  drrec::Form freeze() { return drrec::vectors_form(backend_, users(table_), items(table_)); }

  void start_from(const drrec::Form& form) {
    form.restore(backend_, "user_vectors", users(table_));
    form.restore(backend_, "item_vectors", items(table_));
  }

 private:
  using Matrix = drrec::Matrix<float, B>;

  auto users(Matrix& both) const { return both.view().middle_rows(0, errors_.rows()); }
  auto items(Matrix& both) const { return both.view().middle_rows(errors_.rows(), errors_.cols()); }

  B& backend_;
  drrec::Index dim_;
  double weight_;
  ops::SparseMatrix<B> errors_;  ///< u . v - 1 for each event.
  drrec::Index nodes_ = errors_.rows() + errors_.cols();
  Matrix table_{backend_, nodes_, dim_}, d_table_{backend_, nodes_, dim_}, pairs_{backend_, nodes_, dim_};
  Matrix user_gram_{backend_, dim_, dim_}, item_gram_{backend_, dim_, dim_};
  drrec::Buffer<float, B> squares_{backend_, errors_.entries()};
  drrec::Adam<B> adam_{backend_, {.lr = 0.05}};
};

}  // namespace shop
