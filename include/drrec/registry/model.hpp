#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include "drrec/backend/detail/state_copy.hpp"
#include "drrec/forms/combination.hpp"
#include "drrec/forms/encoder.hpp"
#include "drrec/forms/prior.hpp"
#include "drrec/forms/vectors.hpp"
#include "drrec/registry/descriptions.hpp"
#include "drrec/registry/step.hpp"

namespace drrec {
namespace detail {

template <Backend B>
using ParameterVisitor = std::function<void(const char*, MatrixOn<float, B>)>;

// clang-format off
template <class M> concept Describes = requires { { M::describe() } -> std::same_as<Description>; };
template <class M> concept Freezes = requires(M& model) { { model.freeze() } -> std::same_as<Form>; };
template <class M> concept HasEpochs = requires(M& model) { { model.steps_per_epoch() } -> std::convertible_to<Index>; };
template <class M, class B> concept Steps = requires(M& model) { { model.step() } -> std::same_as<StepResult<B>>; };
template <class M, class B> concept ShowsParameters = requires(M& model, const ParameterVisitor<B>& visit) { model.visit_parameters(visit); };
template <class M, class B> concept ShowsState = requires(M& model, StateCopy<B>& visit) { model.visit_state(visit); };
template <class M> concept StartsWarm = requires(M& model, const Form& form) { model.start_from(form); };
template <class M> concept EndsTraining = requires(M& model) { model.end_training(); };
template <class M> concept Divides = requires(M& model) { { model.own_values("") } -> std::same_as<std::optional<Size>>; };
// clang-format on

/// A name that a model and this class both have is ambiguous in a class that derives from both. That finds a
/// member whatever its signature is.
struct HookNames {
  int step, steps_per_epoch, start_from, end_training, own_values;
};

template <std::destructible M>
struct WithHookNames : std::conditional_t<std::is_final_v<M>, BuiltIn, M>, HookNames {};

}  // namespace detail

/// What a registry needs from a model. docs/new-model.md shows a whole one.
///
/// A model with no `steps_per_epoch` is fitted by its constructor. One whose form is an encoder names its
/// type as `Encoder`.
template <class M, class B>
concept RegisteredModel = std::constructible_from<M, B&, const TrainingData&, const Settings&> &&
    detail::Describes<M> && detail::Freezes<M> &&
    (!detail::HasEpochs<M> ||
     (detail::Steps<M, B> && detail::ShowsParameters<M, B> && detail::ShowsState<M, B>));

namespace detail {

/// Gives one short error for each member that is missing, and for each hook that would never be called.
template <std::destructible M, Backend B>
constexpr void name_faults_of_model() {
  using Both = WithHookNames<M>;
  // clang-format off
  constexpr bool trains = HasEpochs<M> || !requires { &Both::step; } || !requires { &Both::steps_per_epoch; };
  static_assert(std::is_constructible_v<M, B&, const TrainingData&, const Settings&>,
                "a model needs a constructor from (B&, const TrainingData&, const Settings&)");
  static_assert(bool{Describes<M>}, "a model needs: static Description describe()");
  static_assert(bool{Freezes<M>}, "a model needs: Form freeze()");
  static_assert(bool{!trains || HasEpochs<M>}, "a model with steps needs: Index steps_per_epoch()");
  static_assert(bool{!trains || Steps<M, B>}, "a model with epochs needs: StepResult<B> step()");
  static_assert(bool{!trains || ShowsParameters<M, B>}, "a model with epochs needs: void visit_parameters(const auto& visit)");
  static_assert(bool{!trains || ShowsState<M, B>}, "a model with epochs needs: void visit_state(StateVisitor<B> auto& visit)");
  static_assert(bool{StartsWarm<M> || requires { &Both::start_from; }}, "this hook must be public, and be: void start_from(const Form&)");
  static_assert(bool{EndsTraining<M> || requires { &Both::end_training; }}, "this hook must be public, and be: void end_training()");
  static_assert(bool{Divides<M> || requires { &Both::own_values; }}, "this hook must be public, and be: std::optional<Size> own_values(std::string_view)");
  // clang-format on
  }

  }  // namespace detail
  }  // namespace drrec
