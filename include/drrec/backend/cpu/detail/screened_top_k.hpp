#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "drrec/backend/cpu/detail/screen.hpp"
#include "drrec/backend/detail/shortlist.hpp"

/// Top-k that screens the items by their 8-bit codes, and scores only the candidates in float. The lists and
/// their scores are the same bits as if every item had been scored.
namespace drrec::detail::cpu {

/// Whether screening pays for a catalogue.
inline bool suits_codes(Rows<const float> items) {
  return Words::is_fast && items.rows() >= 4096 && items.cols() >= 8 && items.cols() <= 1024;
}

inline bool suits_screening(const ScoredTopK<float>& task) {
  constexpr Index worth_coding = 256;
  const Size lists = Size{task.ids.cols()} * task.vectors_per_query;
  return suits_codes(task.items) && task.item_ids == nullptr && lists * 64 <= task.items.rows() &&
         lists <= 2048 && (task.packed_items != nullptr || task.queries.rows() >= worth_coding);
}

/// The dot products of `query` with eight rows, each summed from its first column to its last.
inline std::array<float, 8> ordered_dots(const float* query, const std::array<const float*, 8>& rows,
                                         Index width) {
  std::array<float, 8> sums{};
  Index column = 0;
#ifdef EIGEN_VECTORIZE_AVX2
  packet::Packet8f all = _mm256_setzero_ps();
  for (; column + 8 <= width; column += 8) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // Only may_alias, which is not needed here.
    packet::PacketBlock<packet::Packet8f, 8> block;
#pragma GCC diagnostic pop
    DRREC_UNROLL
    for (Index i = 0; i < 8; ++i) block.packet[i] = _mm256_loadu_ps(rows[i] + column);
    packet::ptranspose(block);
    DRREC_UNROLL
    for (Index j = 0; j < 8; ++j)
      all = packet::pmadd(_mm256_set1_ps(query[column + j]), block.packet[j], all);
  }
  for (; column < width; ++column) {
    for (Index i = 0; i < 8; ++i) sums[i] = rows[i][column];
    all = packet::pmadd(_mm256_set1_ps(query[column]), _mm256_loadu_ps(sums.data()), all);
  }
  _mm256_storeu_ps(sums.data(), all);
#endif
  for (; column < width; ++column) {
    for (Index i = 0; i < 8; ++i) sums[i] += query[column] * rows[i][column];
  }
  return sums;
}

/// Ranks blocks of queries on one thread.
class ScreenedRanker {
 public:
  /// The vectors that share one pass over the codes.
  static constexpr Index block_vectors = 16 * code_tile_rows;

  /// It takes all of its memory here, for up to `queries` at a time. `excluded_places` is work space with a
  /// value for each excluded entry.
  ScreenedRanker(const ScoredTopK<float>& task, const Codes& codes, Index queries, Index* excluded_places)
      : task_(task),
        codes_(codes),
        excluded_places_(excluded_places),
        k_(task.ids.cols()),
        screens_(Size{queries} * task.vectors_per_query),
        words_(screens_.size() * codes.pairs()),
        peaks_(screens_.size() * Screen::groups_for(k_)),
        shortlist_(k_) {
    products_ = product_scratch_.get<Product>(code_tile_rows * stride());
    candidates_ = candidate_scratch_.get<Candidate>(std::ssize(screens_) * Screen::capacity_for(k_));
  }

  /// Stores the lists of `count` queries from `first`, and marks those that it could not rank in `failed`.
  void rank(Index first, Index count, char* failed) {
    const Index vectors = task_.vectors_per_query, rows = count * vectors;
    for (Index query = first; query < first + count; ++query) {
      const Picks seen = task_.excluded.picks(query);
      Index* places = excluded_places_ + task_.excluded.offsets[query];
      for (Index n = 0; n < seen.count; ++n) places[n] = codes_.places()[seen.ids[n]];
      std::sort(places, places + seen.count);
    }
    for (Index r = 0; r < rows; ++r) start(r, task_.queries.row(first * vectors + r));
    for (const Slab& slab : codes_.slabs()) {
      std::array<Index, code_tile_rows> tile;
      Index height = 0;
      for (Index r = 0; r < rows; ++r) {
        if (screens_[r].needs(slab)) tile[height++] = r;
        if (height == code_tile_rows || (r == rows - 1 && height > 0))
          screen(first, slab, {tile.data(), std::exchange(height, 0)});
      }
    }
    for (Index q = 0; q < count; ++q)
      failed[first + q] = finish(first + q, {&screens_[Size{q} * vectors], vectors}) ? 0 : 1;
  }

 private:
  using Candidate = Screen::Candidate;
  using Entry = Shortlist<float>::Entry;
  static constexpr Size together = 8;

  /// One panel longer than the longest slab, so that the rows of a tile do not share cache sets.
  [[nodiscard]] Size stride() const { return Size{codes_.most_panels() + 1} * Codes::panel_items; }

  void start(Index r, const float* vector) {
    const std::optional<QueryCode> code = codes_.encode(vector, &words_[Size{r} * codes_.pairs()]);
    float* peaks = &peaks_[Size{r} * Screen::groups_for(k_)];
    std::fill_n(peaks, Screen::groups_for(k_), -infinity<float>);
    screens_[r] = {k_, code.value_or(QueryCode{}), peaks, candidates_ + Size{r} * Screen::capacity_for(k_),
                   !code};
  }

  /// Passes a slab through the screens of a tile of vectors, in the block of queries from `first`.
  void screen(Index first, const Slab& slab, Span<const Index> tile) {
    std::array<const std::uint32_t*, code_tile_rows> words;
    std::array<Product, code_tile_rows> starts;
    for (Size i = 0; i < code_tile_rows; ++i) {
      const Index r = tile[std::min(i, tile.size() - 1)];  // Spare rows repeat the last, and are dropped.
      words[i] = &words_[Size{r} * codes_.pairs()];
      starts[i] = screens_[r].code.start;
    }
    const auto multiply = tile.size() == 1   ? multiply_codes<1>
                          : tile.size() == 2 ? multiply_codes<2>
                                             : multiply_codes<code_tile_rows>;
    for (Index p = 0; p < slab.panels; ++p) {
      multiply(words.data(), starts.data(), codes_.pairs(), codes_.panel(slab.first_panel + p),
               products_ + Size{p} * Codes::panel_items, stride());
    }
    for (Size i = 0; i < tile.size(); ++i) {
      leave_out(first + tile[i] / task_.vectors_per_query, screens_[tile[i]].left_out, slab,
                products_ + i * stride());
      screens_[tile[i]].take(slab, products_ + i * stride());
    }
  }

  /// Marks the query's excluded items, and the padding after the last item.
  void leave_out(Index query, Index& next, const Slab& slab, Product* products) const {
    const Index first = slab.first_panel * Codes::panel_items, count = slab.panels * Codes::panel_items;
    const Index* places = excluded_places_ + task_.excluded.offsets[query];
    for (; next < task_.excluded.length(query) && places[next] - first < count; ++next) {
      if (places[next] >= first) products[places[next] - first] = no_product;
    }
    std::fill(products + std::min(task_.items.rows() - first, count), products + count, no_product);
  }

  /// An item in the query's top k is also in the top k of the vector that scores it highest, so the vectors'
  /// candidates together contain the list. The likeliest are scored first, because they rule out most others.
  bool finish(Index query, Span<Screen> screens) {
    if (std::any_of(screens.begin(), screens.end(), [](const Screen& one) { return one.failed; }))
      return false;
    const Shortlist<float> list{shortlist_.data(), k_};
    list.clear();
    for (Screen& screen : screens) offer(query, screen.remove_likeliest(), list);
    for (Screen& screen : screens) {
      if (screen.count > 0) screen.reached = std::max(screen.reached, screen.code.at_most(list.threshold()));
      screen.drop_beaten();
      offer(query, {screen.candidates, screen.count}, list);
    }
    list.sort();
    for (Index j = 0; j < k_; ++j) {
      task_.ids.row(query)[j] = shortlist_[j].row;
      task_.scores.row(query)[j] = shortlist_[j].score;
    }
    return true;
  }

  /// Scores candidates as `multiply_tile` would, and puts those that are good enough on the list.
  void offer(Index query, Span<const Candidate> candidates, Shortlist<float> list) const {
    const Index vectors = task_.vectors_per_query, width = task_.items.cols();
    const auto item_at = [&](Size n) {
      return codes_.order()[candidates[std::min(n, candidates.size() - 1)].place];
    };
    for (Size n = 0; n < candidates.size(); ++n) prefetch<Cache::second>(task_.items.row(item_at(n)), width);
    for (Size n = 0; n < candidates.size(); n += together) {
      std::array<const float*, together> rows;
      for (Size i = 0; i < together; ++i) rows[i] = task_.items.row(item_at(n + i));
      std::array<float, together> scores = ordered_dots(task_.queries.row(query * vectors), rows, width);
      for (Index v = 1; v < vectors; ++v) {
        const auto more = ordered_dots(task_.queries.row(query * vectors + v), rows, width);
        for (Size i = 0; i < together; ++i) scores[i] = std::max(scores[i], more[i]);
      }
      for (Size i = 0; i < std::min(together, candidates.size() - n); ++i) {
        const Entry entry{scores[i], item_at(n + i)};
        const auto is_it = [&](const Entry& listed) { return listed.row == entry.row; };
        if (entry < list.entries[0] && (vectors == 1 || std::none_of(list.entries, list.entries + k_, is_it)))
          list.replace_worst(entry);
      }
    }
  }

  const ScoredTopK<float>& task_;
  const Codes& codes_;
  Index* excluded_places_;
  Index k_;
  std::vector<Screen> screens_;
  std::vector<std::uint32_t> words_;
  std::vector<float> peaks_;
  std::vector<Entry> shortlist_;
  Scratch product_scratch_, candidate_scratch_;
  Product* products_;
  Candidate* candidates_;
};

/// Returns a flag for each query that it could not rank.
inline std::vector<char> screened_top_k(const Team& team, const Codes& codes, const ScoredTopK<float>& task) {
  const Index queries = task.ids.rows();
  const Index block =
      std::clamp(queries, 1, std::max(ScreenedRanker::block_vectors / task.vectors_per_query, 1));
  const auto tasks = static_cast<Index>(ceil_div(queries, block));
  std::vector<char> failed(queries);
  std::vector<Index> excluded_places(task.excluded.offsets[queries]);
  std::vector<ScreenedRanker> rankers;
  const int threads = tasks > 1 ? team.threads() : 1;
  rankers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread)
    rankers.emplace_back(task, codes, block, excluded_places.data());
  team.run(tasks, [&](Index which, int thread) {
    rankers[thread].rank(which * block, std::min(block, queries - which * block), failed.data());
  });
  return failed;
}

}  // namespace drrec::detail::cpu
