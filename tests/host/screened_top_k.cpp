#include <functional>

#include "drrec/optim/initialize.hpp"

#include "support/graphs.hpp"

namespace drrec::test::graphs {

namespace screened {

namespace cpu = detail::cpu;
using Floats = Matrix<float, Cpu>;

/// Changes one value of a table of normal draws.
using Change = std::function<float(Index row, Index col, float value)>;

struct Case {
  const char* name;
  Index width = 32;
  Index k = 20;
  Index vectors = 1;
  Change item = {};
  Change query = {};
  bool bounded = true;  ///< Whether the screen should rank every query itself.
};

inline Floats drawn(Index rows, Index cols, Index stream, const Change& change) {
  Floats table(backend(), rows, cols);
  fill_normal(backend(), table, 1, {7, stream});
  for (Size n = 0; change && n < table.values().size(); ++n)
    table.data()[n] = change(static_cast<Index>(n / cols), static_cast<Index>(n % cols), table.data()[n]);
  return table;
}

inline void require_same_lists(const Case& c) {
  CAPTURE(c.name);
  constexpr Index count = 4999, asked = 13;
  const Floats items = drawn(count, c.width, 0, c.item),
               queries = drawn(asked * c.vectors, c.width, 1, c.query);
  const cpu::Team team(2);
  Buffer<float, Cpu> packed(backend(), backend().packed_size<float>(items));
  backend().pack<float>(items, packed.data());
  const auto rank = [&](const Csr& excluded,
                        const std::function<void(const detail::ScoredTopK<float>&)>& how) {
    const detail::StoredPattern<Cpu> left_out(backend(), excluded.as_sets());
    Indices ids(Size{asked} * c.k);
    std::vector<float> scores(ids.size());
    how({queries,
         c.vectors,
         items,
         nullptr,
         left_out.view(),
         {ids.data(), asked, c.k},
         {scores.data(), asked, c.k},
         packed.data()});
    return std::pair(ids, scores);
  };
  cpu::Scratch panels, lists, tiles;
  const auto fully = [&](const auto& task) { cpu::full_top_k(team, panels, lists, tiles, task); };

  // Each query leaves out every other one of its best items, and the last leaves out all but three.
  const Indices best = rank(csr_of(count, std::vector<Indices>(asked)), fully).first;
  std::vector<Indices> seen(asked);
  for (Size n = 0; n < std::ssize(best); n += 2) {
    if (best[n] != no_index) seen[n / c.k].push_back(best[n]);
  }
  seen.back() = first_indices(count - 3);
  const Csr excluded = csr_of(count, seen);
  REQUIRE(rank(excluded, [](const auto& task) { backend().top_k(task); }) == rank(excluded, fully));
  if (!c.bounded || !cpu::Words::is_fast) return;
  rank(excluded, [&](const auto& task) {
    REQUIRE(cpu::suits_screening(task));
    const cpu::Codes codes(items, packed.data() + cpu::Panels<float>(items, true, nullptr).packed_size());
    REQUIRE(std::ranges::count(cpu::screened_top_k(team, codes, task), 1) == 0);
  });
}

inline Change scaled_by(float factor) {
  return [factor](Index /*row*/, Index /*col*/, float value) { return factor * value; };
}

inline Change with_one(float odd) {
  return [odd](Index row, Index col, float value) { return row == 5 && col == 2 ? odd : value; };
}

}  // namespace screened

TEST_CASE("The 8-bit screen gives the lists and the scores of the full kernel", "[eval]") {
  using namespace screened;
  const Change whole = [](Index, Index, float value) { return std::round(value); };
  const Change uneven = [](Index row, Index, float value) {
    return value * std::exp2(static_cast<float>(row % 9));
  };
  const Change offset = [](Index, Index, float value) { return 50 + value; };
  const Change signs = [](Index, Index, float value) { return std::copysign(1.F, value); };
  const Change one_column = [](Index, Index col, float value) { return col == 0 ? 100 * value : value; };
  for (const Case& c :
       std::vector<Case>{{"usual"},
                         {"narrow", 8, 1},
                         {"odd width", 33},
                         {"wide", 257},
                         {"long lists", 64, 70},
                         {"several vectors", 64, 10, 3},
                         {"ties", 16, 20, 2, whole, whole},
                         {"lengths far apart", 32, 20, 1, uneven, uneven},
                         {"far from 0", 32, 20, 1, offset},
                         {"the largest codes", 128, 20, 1, signs, signs},
                         {"one large column", 33, 20, 1, one_column, {}, false},
                         {"tiny", 32, 20, 1, scaled_by(1e-9F), scaled_by(1e-9F)},
                         {"huge", 32, 20, 1, scaled_by(1e9F), scaled_by(1e9F)},
                         {"underflow", 32, 20, 1, scaled_by(1e-30F), scaled_by(1e-12F), false},
                         {"equal items", 32, 20, 1, scaled_by(0), {}, false},
                         {"zero queries", 32, 20, 1, {}, scaled_by(0), false},
                         {"an outlier", 32, 20, 1, with_one(1e7F), {}, false},
                         {"an item with NaN", 32, 20, 1, with_one(not_a_number<float>), {}, false},
                         {"an infinite item", 32, 20, 1, with_one(detail::infinity<float>), {}, false},
                         {"a query with NaN", 32, 20, 2, {}, with_one(not_a_number<float>), false}})
    require_same_lists(c);
}

}  // namespace drrec::test::graphs
