#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "drrec/ops/elementwise.hpp"
#include "drrec/optim/adam.hpp"
#include "drrec/optim/initialize.hpp"

namespace drrec {

/// A learned matrix. Backward passes add to its gradient.
template <Backend B, std::floating_point T = float>
struct Parameter {
  std::string name;  ///< Its key in `Parameters` and in a checkpoint.
  /// What the optimiser updates.
  Matrix<T, B> values, gradient;  ///< `gradient` has the same shape, and starts at 0.
};

/// What a parameter holds before training.
struct Start {
  /// The distribution: that of `fill_glorot`, that of `fill_normal`, or one value everywhere.
  enum class Kind { glorot, normal, constant };
  Kind kind = Kind::glorot;  ///< The functions below set this and `value` together.
  double value = 0;          ///< The standard deviation for `normal`, or the value for `constant`.

  /// Uniform within sqrt(6 / (rows + cols)) of 0. This is the default.
  static Start glorot() { return {}; }

  /// Normal, with mean 0 and this standard deviation.
  static Start normal(double deviation) { return {Kind::normal, deviation}; }

  /// Every element is `value`.
  static Start constant(double value) { return {Kind::constant, value}; }
};

/// How `Parameters` initialises and updates its matrices.
struct ParametersOptions {
  AdamOptions adam = {};  ///< The same for all parameters.
  /// A parameter's initial values depend on this, and on how many were made before it.
  std::uint64_t seed = 1;
};

/// The parameters of a model by name, with their gradients and Adam's state. Layers ask it for theirs, so it
/// must outlive them.
template <Backend B, std::floating_point T = float>
class Parameters {
 public:
  /// It starts empty. Layers add their parameters when they are constructed.
  explicit Parameters(B& backend, ParametersOptions options = {}) : backend_(&backend), options_(options) {}

  /// The parameter of this name, which the first call makes. Layers of one name so share their weights. Later
  /// calls change nothing, so many threads may make them at once.
  Parameter<B, T>& get(const std::string& name, Index rows, Index cols, Start start = {}) {
    for (Entry& entry : entries_) {
      if (entry.parameter.name != name) continue;
      detail::require_shape(name.c_str(), entry.parameter.values.view(), rows, cols);
      return entry.parameter;
    }
    const InitialSeed seed{options_.seed, static_cast<Index>(entries_.size())};
    entries_.push_back(
        {{name, {*backend_, rows, cols}, {*backend_, rows, cols}}, Adam<B, T>(*backend_, options_.adam)});
    Matrix<T, B>& values = entries_.back().parameter.values;
    if (start.kind == Start::Kind::glorot) fill_glorot(*backend_, values, seed);
    if (start.kind == Start::Kind::normal) fill_normal(*backend_, values, start.value, seed);
    if (start.kind == Start::Kind::constant) ops::fill(*backend_, start.value, values);
    return entries_.back().parameter;
  }

  /// Calls visit(parameter) for each, in the order in which they were made.
  template <std::invocable<Parameter<B, T>&> Visitor>
  void visit(Visitor&& visit) {
    for (Entry& entry : entries_) visit(entry.parameter);
  }

  /// Sets every gradient to 0. Backward passes add to them, so call this before each step's first one.
  void clear_gradients() {
    for (Entry& entry : entries_) ops::fill(*backend_, 0, entry.parameter.gradient);
  }

  /// Changes the learning rate of the steps to come.
  void set_lr(double lr) {
    for (Entry& entry : entries_) entry.adam.set_lr(lr);
    options_.adam.lr = lr;
  }

  /// One Adam step for each parameter. The gradients stay as they are.
  void update() {
    for (Entry& entry : entries_) entry.adam.step(entry.parameter.values, entry.parameter.gradient);
  }

  /// Passes each parameter's values and Adam's state to the visitor, but not the gradients.
  template <StateVisitor<B> Visitor>
  void visit_state(Visitor& visit) {
    for (auto& [parameter, adam] : entries_) {
      visit(parameter.name, parameter.values.values());
      adam.visit_state(visit, parameter.name + ".adam", parameter.values.values().size());
    }
  }

 private:
  struct Entry {
    Parameter<B, T> parameter;
    Adam<B, T> adam;
  };

  B* backend_;
  ParametersOptions options_;
  std::deque<Entry> entries_;  ///< A deque, so that layers' pointers to parameters stay valid.
};

}  // namespace drrec
