#pragma once

#include <concepts>
#include <type_traits>

#include "drrec/train/detail/state_keeper.hpp"
#include "drrec/train/fit_options.hpp"

namespace drrec {
namespace detail {

// clang-format off
template <class C> concept HasOnStart = requires(C& callback) { callback.on_start(FitOptions{}); };
template <class C> concept HasOnEpoch = requires(C& callback) { callback.on_epoch(EpochReport{}); };
template <class C> concept HasOnFinish = requires(C& callback) { callback.on_finish(FitResult{}); };
// clang-format on

}  // namespace detail

/// A callback has one or more of these hooks. `on_epoch` may return false to stop the fit.
///
///   on_start(const FitOptions&)    on_epoch(const EpochReport&)    on_finish(const FitResult&)
template <class C>
concept FitCallback = detail::HasOnStart<C> || detail::HasOnEpoch<C> || detail::HasOnFinish<C>;

namespace detail {

template <class C>
concept KeepsState = requires(C& callback, const FitState& fit) {
  callback.restore(fit);
  callback.store(fit, true);
};

template <FitCallback C>
bool goes_on(C& callback, const EpochReport& report) {
  if constexpr (std::same_as<decltype(callback.on_epoch(report)), bool>) {
    return callback.on_epoch(report);
  } else {
    static_assert(std::is_void_v<decltype(callback.on_epoch(report))>, "on_epoch must return bool or void");
    callback.on_epoch(report);
    return true;
  }
}

/// `callback` is a plain or a shared pointer, which the hooks keep.
template <std::copyable Pointer>
Hooks hooks_of(Pointer callback) {
  using C = std::remove_reference_t<decltype(*callback)>;
  // A hook that is declared wrongly would otherwise never be called.
  static_assert(
      HasOnStart<C> || !requires { &C::on_start; }, "on_start must take a const FitOptions&");
  static_assert(
      HasOnEpoch<C> || !requires { &C::on_epoch; }, "on_epoch must take a const EpochReport&");
  static_assert(
      HasOnFinish<C> || !requires { &C::on_finish; }, "on_finish must take a const FitResult&");
  Hooks hooks;
  if constexpr (HasOnStart<C>)
    hooks.on_start = [callback](const FitOptions& options) { callback->on_start(options); };
  if constexpr (HasOnEpoch<C>)
    hooks.on_epoch = [callback](const EpochReport& report) { return goes_on(*callback, report); };
  if constexpr (HasOnFinish<C>)
    hooks.on_finish = [callback](const FitResult& result) { callback->on_finish(result); };
  if constexpr (KeepsState<C>) {
    hooks.restore = [callback](const FitState& fit) { callback->restore(fit); };
    hooks.store = [callback](const FitState& fit, bool ending) { callback->store(fit, ending); };
  }
  return hooks;
}

}  // namespace detail
}  // namespace drrec
