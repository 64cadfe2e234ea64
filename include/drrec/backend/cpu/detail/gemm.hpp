#pragma once

#include <algorithm>
#include <array>

#include "drrec/backend/cpu/detail/gather.hpp"
#include "drrec/backend/cpu/detail/team.hpp"

/// Matrix products on our own threads. Eigen's would start a team of its own, allocate, and choose its
/// blocking, and so its rounding, by the thread count.
namespace drrec::detail::cpu {

inline constexpr Index tile_rows = 6;

/// A tile's sums, a row of b and one value of a fill the register file: 32 registers or 16.
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
inline constexpr Index tile_packs = 4;
#else
inline constexpr Index tile_packs = 2;
#endif

template <std::floating_point T>
inline constexpr Index panel_width = tile_packs* Pack<T>::size;

/// c (+)= a b for up to `Height` rows of c and one panel of b, whose rows must be readable in full.
/// a(i, k) is a[i * a_row_step + k * a_depth_step].
template <Index Height, std::floating_point T>
void multiply_rows(const T* a, Size a_row_step, Size a_depth_step, const Rows<const T>& panel,
                   const Rows<T>& c, Write write) {
  constexpr Index size = Pack<T>::size;
  std::array<const T*, Height> a_rows;
  std::array<std::array<Pack<T>, tile_packs>, Height> sums;
  DRREC_UNROLL
  for (Index i = 0; i < Height; ++i) {
    a_rows[i] = a + std::min(i, c.rows() - 1) * a_row_step;  // Spare rows repeat the last, and are dropped.
    sums[i].fill(T(0));
  }
  for (Index k = 0; k < panel.rows(); ++k) {
    std::array<Pack<T>, tile_packs> b;
    DRREC_UNROLL
    for (Index p = 0; p < tile_packs; ++p) b[p] = Pack<T>::load(panel.row(k) + p * size);
    DRREC_UNROLL
    for (Index i = 0; i < Height; ++i) {
      const Pack<T> value = a_rows[i][k * a_depth_step];
      DRREC_UNROLL
      for (Index p = 0; p < tile_packs; ++p) sums[i][p] = madd(value, b[p], sums[i][p]);
    }
  }
  const bool direct = c.rows() == Height && c.cols() == panel_width<T>, adds = direct && write == Write::add;
  alignas(64) std::array<T, Height * panel_width<T>> spare;
  const Rows<T> out = direct ? c : Rows<T>(spare.data(), Height, panel_width<T>);
  DRREC_UNROLL
  for (Index i = 0; i < Height; ++i) {
    DRREC_UNROLL
    for (Index p = 0; p < tile_packs; ++p) {
      T* target = out.row(i) + p * size;
      (adds ? Pack<T>::load(target) + sums[i][p] : sums[i][p]).store(target);
    }
  }
  if (direct) return;
  for (Index i = 0; i < c.rows(); ++i) {
    each_pack<T>(c.cols(), [&](auto at) {
      at.store(c.row(i), write == Write::add ? at(c.row(i)) + at(out.row(i)) : at(out.row(i)));
    });
  }
}

/// All tile heights round identically, so a query gets the same scores alone as in a batch. The views are
/// references because copying a new one onto the stack waits for its stores, which costs a fifth of a short
/// tile.
template <std::floating_point T>
void multiply_tile(const T* a, Size a_row_step, Size a_depth_step, const Rows<const T>& panel,
                   const Rows<T>& c, Write write) {
  if (c.rows() == 1) return multiply_rows<1>(a, a_row_step, a_depth_step, panel, c, write);
  if (c.rows() == 2) return multiply_rows<2>(a, a_row_step, a_depth_step, panel, c, write);
  multiply_rows<tile_rows>(a, a_row_step, a_depth_step, panel, c, write);
}

/// Whole squares are transposed in registers.
template <std::floating_point T>
void transpose_into(Rows<const T> from, Rows<T> to) {
  constexpr Index size = Pack<T>::size;
  const Index rows = from.rows() / size * size, cols = from.cols() / size * size;
  for (Index i = 0; i < rows; i += size) {
    for (Index j = 0; j < cols; j += size)
      Pack<T>::transpose(from.row(i) + j, from.stride(), to.row(j) + i, to.stride());
  }
  for (Index i = 0; i < from.rows(); ++i) {
    for (Index j = i < rows ? cols : 0; j < from.cols(); ++j) to.row(j)[i] = from.row(i)[j];
  }
}

/// The right-hand matrix of a product, as panels of `panel_width` columns.
template <std::floating_point T>
class Panels {
 public:
  /// b or its transpose, padded with zeros and stored in `packed`. `pack` fills it, before or after this
  /// call.
  Panels(Rows<const T> b, bool transpose, const T* packed)
      : depth_(transpose ? b.cols() : b.rows()),
        cols_(transpose ? b.rows() : b.cols()),
        first_(packed, depth_, width),
        step_(Size{depth_} * width) {}

  /// b in place. Its columns must fill whole panels.
  explicit Panels(Rows<const T> b) : depth_(b.rows()), cols_(b.cols()), first_(b) {}

  [[nodiscard]] Size packed_size() const { return Size{count()} * depth_ * width; }

  void pack(const Team& team, Rows<const T> b, bool transpose, T* packed) const {
    team.run_ranges(count(), 4 * step_, [&](Size first, Size last, int /*thread*/) {
      for (auto p = static_cast<Index>(first); p < last; ++p) {
        T* panel = packed + p * step_;
        const Index used = cols(p);
        if (used < width) std::fill_n(panel, step_, T(0));
        if (transpose) {
          transpose_into(b.middle_rows(p * width, used), Rows<T>(panel, depth_, used, width));
          continue;
        }
        for (Index k = 0; k < depth_; ++k) {
          each_pack<T>(used,
                       [&](auto at) { at.store(panel + Size{k} * width, at(b.row(k) + Size{p} * width)); });
        }
      }
    });
  }

  [[nodiscard]] Index count() const { return static_cast<Index>(ceil_div(cols_, width)); }
  [[nodiscard]] Index cols(Index panel) const { return std::min(width, cols_ - panel * width); }
  Rows<const T> operator[](Index panel) const {
    return {first_.data() + panel * step_, depth_, width, first_.stride()};
  }

 private:
  static constexpr Index width = panel_width<T>;
  Index depth_;
  Index cols_;
  Rows<const T> first_;
  Size step_ = width;
};

template <std::floating_point T>
void multiply_panels(const Team& team, const Gemm<T>& g, const Panels<T>& panels) {
  const Size row_step = g.transpose_a ? 1 : g.a.stride(), depth_step = g.transpose_a ? g.a.stride() : 1;
  // A long sum is taken a stretch at a time, so that both factors stay in the cache. Scores, which are
  // products with a transposed b, are not, so that they round as those of `top_k` do.
  const Index stretch = g.transpose_b || g.depth() <= 512 ? std::max(g.depth(), 1) : 128;
  const auto multiply = [&](Size tile, Index p, Index from) {
    const auto row = static_cast<Index>(tile * tile_rows);
    const Rows<T> c(g.c.row(row) + Size{p} * panel_width<T>, std::min(tile_rows, g.c.rows() - row),
                    panels.cols(p), g.c.stride());
    multiply_tile(g.a.data() + row * row_step + from * depth_step, row_step, depth_step,
                  panels[p].middle_rows(from, std::min(stretch, g.depth() - from)), c,
                  from == 0 ? g.write : Write::add);
  };
  const Size tiles = ceil_div(g.c.rows(), tile_rows), cost = Size{g.depth()} * panel_width<T> / 2 + 1;
  const auto multiply_block = [&](Size first_tile, Size last_tile, Size first_panel, Size last_panel) {
    constexpr Size together = 8;  // Tiles that use a panel while it is in the first-level cache.
    for (Size from = 0; from < std::max(g.depth(), 1); from += stretch) {
      for (Size start = first_tile; start < last_tile; start += together) {
        for (auto p = static_cast<Index>(first_panel); p < last_panel; ++p) {
          for (Size tile = start; tile < std::min(start + together, last_tile); ++tile)
            multiply(tile, p, static_cast<Index>(from));
        }
      }
    }
  };
  if (tiles >= panels.count()) {
    team.run_ranges(tiles, cost * panels.count(),
                    [&](Size first, Size last, int) { multiply_block(first, last, 0, panels.count()); });
  } else {
    team.run_ranges(panels.count(), cost * tiles,
                    [&](Size first, Size last, int) { multiply_block(0, tiles, first, last); });
  }
}

template <std::floating_point T>
void gemm(const Team& team, Scratch& scratch, const Gemm<T>& g) {
  if (g.packed_b != nullptr) return multiply_panels(team, g, Panels<T>(g.b, true, g.packed_b));
  // Rows of b that lie far apart would compete for a few cache sets, so a b that is used often is copied too.
  const bool packs = g.transpose_b || g.b.cols() % panel_width<T> != 0 ||
                     (g.batches > 1 && g.c.rows() / g.batches >= 8 * tile_rows);
  const Size size = packs ? Panels<T>(g.batch(0).b, g.transpose_b, nullptr).packed_size() : 0;
  T* rooms = scratch.get<T>(size * (g.batches > 1 ? team.threads() : 1));
  const auto multiply = [&](const Gemm<T>& one, T* room) {
    const Panels<T> panels = packs ? Panels<T>(one.b, one.transpose_b, room) : Panels<T>(one.b);
    if (packs) panels.pack(team, one.b, one.transpose_b, room);
    multiply_panels(team, one, panels);
  };
  if (g.batches == 1) return multiply(g, rooms);
  team.run(g.batches, [&](Index n, int thread) { multiply(g.batch(n), rooms + thread * size); });
}

}  // namespace drrec::detail::cpu
