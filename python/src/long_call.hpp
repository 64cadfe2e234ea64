#pragma once

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "drrec/workflow/detail/option_tables.hpp"
#include "sources.hpp"

namespace drrec::python {

/// Runs one command without the GIL. Its hooks take the GIL ten times a second, to let Python act on Ctrl-C
/// and to show progress. If Python raises, the work is stopped and that exception goes to the caller.
class LongCall {
 public:
  /// `show` is called with what is going on and the share of it that is done, which is 0 if it is not known.
  /// Its list `warnings` gets those of the command.
  LongCall(const nb::dict& keywords, nb::handle show) : keywords_(values_of(keywords)), show_(show) {
    session.on_warning = [this](const std::string& warning) { warnings_.push_back(warning); };
    session.on_note = [this](const std::string& note) { tell(note.substr(0, 60), 0); };
    session.on_progress = [this](const std::string& phase, double done) {
      if (!in_fit_) tell(phase, done);
    };
    session.hooks = {[this](const FitOptions& fit) { epochs_ = fit.validation == nullptr ? fit.epochs : 0; },
                     [this](const EpochReport& report) {
                       tell(sentence("epoch ", report.epoch, ", loss ", report.loss),
                            epochs_ > 0 ? 1.0 * report.epoch / epochs_ : 0);
                       return in_fit_ = true;
                     },
                     [this](const FitResult& /*fit*/) { in_fit_ = false; }};
    session.interrupted = [this] { return interrupted(); };
    session.spell = keyword_with;
    session.split_words = compiled::split_words;
  }

  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;

  /// The same request, with the keywords filled in.
  template <detail::Tabled Request>
  [[nodiscard]] Request filled(Request request) const {
    return detail::options_of(keywords_, std::move(request));
  }

  /// `source` is None, a tuple of paths, or a `Source`, which must outlive the call.
  workflow::LogSource log(nb::handle source, const char* name) {
    if (source.is_none()) return {};
    if (nb::isinstance<nb::tuple>(source)) return ids_of(source, "paths");
    workflow::LogSource from;
    from.read = [this, source, name](Ids& ids, const ReadOptions& options) {
      return read_source(source, ids, options, name, notes);
    };
    return from;
  }

  template <std::invocable Work>
  auto run(const Work& work) {
    std::optional<std::invoke_result_t<Work>> result;
    try {
      const nb::gil_scoped_release released;
      result = work();
    } catch (const Error&) {
      if (!raised_) raised_ = std::current_exception();
    }
    show_.attr("warnings").attr("extend")(texts_of(warnings_));
    if (raised_) std::rethrow_exception(raised_);
    return std::move(result).value();
  }

 private:
  NamedValues keywords_;
  compiled::Engine engine_ = compiled::open({.threads = threads_in(keywords_)});

 public:
  workflow::Session session{engine_.trainer};
  NamedValues notes;  ///< For a model, as `read_source` leaves them.

 private:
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

  nb::handle show_;
  std::vector<std::string> warnings_;
  std::string phase_ = "starting";
  double done_ = 0;
  Index epochs_ = 0;  ///< Of the current fit, if that is known in advance.
  bool in_fit_ = false;
  Stopwatch quiet_for_;
  std::exception_ptr raised_;
};

}  // namespace drrec::python
