#pragma once

#include <deque>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "drrec/io/log/read_arrow.hpp"
#include "drrec/workflow/detail/option_tables.hpp"
#include "numpy_table.hpp"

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

  /// `source` is None, the capsule of an Arrow stream, a list of columns for `NumpyTable`, or a tuple of
  /// paths.
  workflow::LogSource log(nb::handle source, const char* name) {
    if (source.is_none()) return {};
    if (nb::isinstance<nb::tuple>(source)) return ids_of(source, "paths");
    NumpyTable* table =
        nb::isinstance<nb::list>(source) ? &tables_.emplace_back(nb::borrow<nb::list>(source)) : nullptr;
    void* given = table == nullptr ? nb::borrow<nb::capsule>(source).data("arrow_array_stream") : nullptr;
    workflow::LogSource from;
    from.read = [this, table, given, name](Ids& ids, const ReadOptions& options) -> LogFile {
      const bool is_first = ids.items.size() == 0;
      ArrowArrayStream own = table != nullptr ? table->stream() : ArrowArrayStream();
      ArrowLog read =
          read_arrow(table != nullptr ? own : *static_cast<ArrowArrayStream*>(given), ids, options, name);
      const auto is_text = [&](Index column) {
        return is_first && (table == nullptr || !table->holds_integers(column));
      };
      if (read.text_users && is_text(read.report.user_column)) notes.set("text_users", true);
      if (read.text_items && is_text(read.report.item_column)) notes.set("text_items", true);
      return static_cast<LogFile&&>(read);
    };
    return from;
  }

  /// For a log that is read more than once. `make` gives a new source, of a kind that `log` takes, at each
  /// call.
  workflow::LogSource log_again(nb::handle make, const char* name) {
    const nb::object first = make();
    if (nb::isinstance<nb::tuple>(first)) return log(first, name);
    workflow::LogSource from;
    from.read = [this, make, name](Ids& ids, const ReadOptions& options) {
      const nb::gil_scoped_acquire held;
      const nb::object source = make();
      const workflow::LogSource own = log(source, name);
      const nb::gil_scoped_release released;
      return own.read(ids, options);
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
  NamedValues notes;  ///< For a model: text_users or text_items, if the first log had those typed as text.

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
  std::deque<NumpyTable> tables_;
  std::vector<std::string> warnings_;
  std::string phase_ = "starting";
  double done_ = 0;
  Index epochs_ = 0;  ///< Of the current fit, if that is known in advance.
  bool in_fit_ = false;
  Stopwatch quiet_for_;
  std::exception_ptr raised_;
};

}  // namespace drrec::python
