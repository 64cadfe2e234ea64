#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "drrec/backend/concept.hpp"
#include "drrec/core/detail/random.hpp"

namespace drrec {

/// Names a stream of initial values. Give each table of a model its own `table` number.
struct InitialSeed {
  std::uint64_t seed = 1;  ///< The model's seed, which all its tables may share.
  Index table = 0;         ///< Tables with the same seed and number get the same random draws.
};

namespace detail {

template <class Table>
using ScalarOf = std::remove_pointer_t<decltype(std::declval<Table&>().data())>;

template <class Table, class B>
concept WritableMatrix = std::floating_point<ScalarOf<Table>> && !std::is_const_v<ScalarOf<Table>> &&
                         std::convertible_to<Table&, MatrixOn<ScalarOf<Table>, B>>;

template <std::floating_point T>
struct FillRandom {
  Rows<T> target;
  Random random;
  double scale;
  bool normal;
  Size first;  ///< The place of the first value in the stream.

  DRREC_HOST_DEVICE void operator()(Size i) const {
    const double value = normal ? random.normal(first + i) : 2 * random.uniform(first + i) - 1;
    target.row(static_cast<Index>(i / target.cols()))[i % target.cols()] = static_cast<T>(scale * value);
  }
};

/// `table` may be a part of a larger one, from its row `first_row`.
template <Backend B, std::floating_point T>
void fill_random(B& backend, MatrixOn<T, B> table, InitialSeed seed, double scale, bool normal,
                 Size first_row = 0) {
  require_shape("the table to fill", table, table.rows(), table.cols());
  backend.for_each(Size{table.rows()} * table.cols(),
                   FillRandom<T>{table, Random(seed.seed, Purpose::initial_values, seed.table), scale, normal,
                                 first_row * table.cols()});
}

}  // namespace detail

/// Overwrites `table` with draws from N(0, deviation^2).
template <Backend B, detail::WritableMatrix<B> Table>
void fill_normal(B& backend, Table&& table, double deviation, InitialSeed seed = {}) {
  detail::require_between("deviation", deviation, 0, detail::largest_option);
  detail::fill_random<B, detail::ScalarOf<Table>>(backend, table, seed, deviation, true);
}

/// Overwrites `table` with draws that are uniform within sqrt(6 / (rows + cols)) of 0 (Glorot and Bengio,
/// 2010).
template <Backend B, detail::WritableMatrix<B> Table>
void fill_glorot(B& backend, Table&& table, InitialSeed seed = {}) {
  const auto fans = static_cast<double>(Size{table.rows()} + table.cols());
  detail::fill_random<B, detail::ScalarOf<Table>>(backend, table, seed, std::sqrt(6 / detail::max(fans, 1.0)),
                                                  false);
}

}  // namespace drrec
