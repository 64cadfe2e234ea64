#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "drrec/core/csr.hpp"
#include "drrec/core/ranks.hpp"
#include "drrec/io/store/detail/tensor_format.hpp"

/// Arrays that are one in a file, and in pieces on the ranks.
namespace drrec::detail {

/// In the file, a tensor is each rank's own rows in turn, and then the rows that all ranks have.
struct Pieces {
  Ranks ranks = {};

  /// How many rows at the start of a tensor are this rank's own. Nothing if all ranks have the whole.
  std::function<std::optional<Size>(std::string_view name)> own_rows = {};

  [[nodiscard]] std::optional<Size> of(const Tensor& tensor) const {
    return ranks.several() ? own_rows(tensor.name) : std::nullopt;
  }

  /// For `TensorReader::tensors`.
  OwnRows operator()(const Tensor& tensor) const {
    const std::optional<Size> rows = of(tensor);
    const Run run = rows ? ranks.run_of(*rows) : Run();
    return {run.first, rows.value_or(0), run.total};
  }
};

/// Adds the bytes of all ranks, in their order, to a checksum.
inline void add_pieces(const Ranks& ranks, std::string_view own, Crc32& crc) {
  Crc32 piece;
  piece.add(own);
  for (const Crc32& each : ranks.gather<Crc32>({&piece, 1})) crc.add(each);
}

/// The checksum of a `Csr` whose rows are divided among the ranks. Each rank's rows from `later` on come
/// after all ranks' earlier ones.
DRREC_COLD inline void add_divided_rows(const Ranks& ranks, const Csr& rows, Index later, Crc32& crc) {
  const std::array<Index, 3> borders{0, later, rows.rows()};
  const Span<const Index> offsets = rows.offsets();
  crc.add(bytes_of(offsets.subspan(0, 1)));
  Size before = 0;
  for (const int n : {0, 1}) {
    const Index first = offsets[borders.at(n)];
    const Run entries = ranks.run_of(offsets[borders.at(n + 1)] - first);
    std::vector<Index> ends(offsets.begin() + borders.at(n) + 1, offsets.begin() + borders.at(n + 1) + 1);
    for (Index& end : ends) end += static_cast<Index>(before + entries.first - first);
    add_pieces(ranks, bytes_of<Index>(ends), crc);
    before += entries.total;
  }
  add_pieces(ranks, bytes_of(rows.columns().subspan(0, offsets[later])), crc);
  add_pieces(ranks, bytes_of(rows.columns().subspan(offsets[later], rows.entries() - offsets[later])), crc);
}

}  // namespace drrec::detail
