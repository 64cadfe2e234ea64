#pragma once

#include <concepts>
#include <exception>
#include <functional>
#include <string>
#include <utility>

#include "convert.hpp"
#include "drrec/core/stopwatch.hpp"

namespace drrec::python {

/// Runs the library without the GIL. Its hooks take the GIL ten times a second, to let Python act on Ctrl-C
/// and to show progress. If Python raises, the work is stopped and that exception goes to the caller.
class LongCall {
 public:
  /// `show` is called with what is going on and the share of it that is done, which is 0 if it is not known.
  explicit LongCall(nb::handle show) : show_(show) {}

  template <std::invocable Work>
  auto run(const Work& work) {
    try {
      const nb::gil_scoped_release released;
      auto result = work();
      if (!raised_) return result;
    } catch (const Error&) {
      if (!raised_) throw;
    }
    std::rethrow_exception(raised_);
  }

  /// Says what is going on from now on.
  void tell(std::string phase, double done) {
    phase_ = std::move(phase);
    done_ = done;
  }

  bool interrupted() {
    if (raised_ || quiet_for_.seconds() < 0.1) return raised_ != nullptr;
    const nb::gil_scoped_acquire held;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      show_(text_of(phase_), done_);
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
    quiet_for_ = {};
    return raised_ != nullptr;
  }

  void check() { detail::require<Interrupted>(!interrupted(), "interrupted"); }

  /// An `on_progress` hook.
  std::function<void(double)> hook(const std::string& phase) {
    return [this, phase](double done) {
      tell(phase, done);
      check();
    };
  }

 private:
  nb::handle show_;
  std::string phase_ = "starting";
  double done_ = 0;
  Stopwatch quiet_for_;
  std::exception_ptr raised_;
};

}  // namespace drrec::python
