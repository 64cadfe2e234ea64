#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/backend/detail/unit_rows.hpp"
#include "drrec/backend/state.hpp"

namespace drrec::detail {

template <class M, class B, class T>
concept HasParameters = requires(M& model, void (*visit)(const char*, MatrixOn<T, B>)) {
  model.visit_parameters(visit);
};

/// What the names of a snapshot's arrays start with.
inline constexpr std::string_view best_prefix = "best.";

/// A copy of a model's parameters, in the back end's memory.
template <Backend B, std::floating_point T>
class Snapshot {
 public:
  explicit Snapshot(B& backend) : backend_(&backend) {}

  void save(HasParameters<B, T> auto& model) {
    std::size_t next = 0;
    model.visit_parameters([&](const char* /*name*/, MatrixOn<T, B> values) {
      if (next == copies_.size()) copies_.emplace_back();
      copies_[next].resize(values.rows(), values.cols());
      backend_->for_each_row(Work<T>{values.rows(), values.cols()}, CopyRows<T>{values, copies_[next++]});
    });
  }

  void restore(HasParameters<B, T> auto& model) const {
    std::size_t next = 0;
    model.visit_parameters([&](const char* /*name*/, MatrixOn<T, B> values) {
      backend_->for_each_row(Work<T>{values.rows(), values.cols()}, CopyRows<T>{copies_[next++], values});
    });
    backend_->synchronize();
  }

  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit, HasParameters<B, T> auto& model) {
    if (copies_.empty()) save(model);
    std::size_t next = 0;
    model.visit_parameters([&](const char* name, MatrixOn<T, B> /*values*/) {
      visit(std::string(best_prefix) + name, copies_[next++].values());
    });
  }

  /// Whether the squared length of each row is finite, and so the dot products that the model serves.
  bool is_finite(HasParameters<B, T> auto& model) {
    double total = 0;
    model.visit_parameters([&](const char* /*name*/, MatrixOn<T, B> values) {
      squares_.resize(values.rows());
      backend_->for_each_row(Work<T>{values.rows(), values.cols()},
                             DotRowPairs<T>{values, values, squares_.data()});
      total += backend_->sum(squares_.data(), squares_.size());
    });
    return std::isfinite(total);
  }

 private:
  B* backend_;
  std::vector<Matrix<T, B>> copies_;
  Buffer<T, B> squares_;
};

}  // namespace drrec::detail
