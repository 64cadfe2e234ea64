#pragma once

#include <utility>
#include <vector>

#include "drrec/backend/buffer.hpp"
#include "drrec/core/ranks.hpp"

namespace drrec::detail {

/// An all-reduce of values in a back end's memory, which may go on while other work is done. Nothing may
/// touch the values before `wait`. With one rank it does nothing.
template <Backend B, Reducible T>
class Reduction {
 public:
  Reduction(B& backend, const Ranks& ranks, SpanOn<T, B> values, Ranks::Op op = Ranks::Op::sum)
      : backend_(backend), ranks_(ranks), values_(values), pending_(ranks.several()) {
    if (!pending_) return;
    if (std::same_as<typename B::Space, Host> || ranks.link().takes_device_memory()) {
      ranks.start(all_reduce_of(values, op));
    } else {
      staged_ = to_host(backend, values);
      ranks.start(all_reduce_of(Span<T>(staged_), op));
    }
  }

  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;

  /// The other ranks have started the all-reduce too, so this rank must finish it even if it is failing.
  ~Reduction() {
    try {
      if (pending_) ranks_.link().finish();
    } catch (...) {  // The first failure is the one to report.
    }
  }

  void wait() {
    if (std::exchange(pending_, false)) ranks_.link().finish();
    if (staged_.empty()) return;
    backend_.copy(values_.data(), staged_.data(), staged_.size() * sizeof(T));
    backend_.synchronize();
  }

 private:
  B& backend_;
  const Ranks& ranks_;
  SpanOn<T, B> values_;
  std::vector<T> staged_;
  bool pending_;
};

template <Backend B, Reducible T>
void all_reduce(B& backend, const Ranks& ranks, SpanOn<T, B> values, Ranks::Op op = Ranks::Op::sum) {
  Reduction<B, T>(backend, ranks, values, op).wait();
}

/// The values of a matrix that has no gaps between its rows.
template <Backend B, Reducible T>
SpanOn<T, B> values_of(Rows<T> rows) {
  require(rows.stride() == rows.cols(), "a matrix that ranks add up must have no gaps between its rows");
  return {rows.data(), Size{rows.rows()} * rows.cols()};
}

}  // namespace drrec::detail
