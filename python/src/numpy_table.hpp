#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "convert.hpp"
#include "drrec/io/log/arrow_abi.hpp"

namespace drrec::python {

/// Shows columns from NumPy as an Arrow stream of one batch, so that they are read as any table is.
class NumpyTable {
 public:
  /// Each column is a name, an Arrow format, a length, and its values: their bytes as Arrow lays them out, or
  /// for the format "U" a list of text and integers.
  explicit NumpyTable(const nb::list& columns) {
    for (const nb::handle entry : columns) {
      Column& column = columns_.emplace_back(Column{id_of(entry[0]), id_of(entry[1])});
      if (column.format == "U") {
        pack(entry[3], column);
      } else {
        column.values = nb::cast<Values>(entry[3], false);
        column.buffers[1] = column.values.data();
      }
      const auto rows = nb::cast<Size>(entry[2]);
      detail::require(arrays_.empty() || rows == arrays_[0]->length, "the columns must be equally long");
      column.schema = {
          column.format.c_str(), column.name.c_str(), nullptr, 0, 0, nullptr, nullptr, forget, nullptr};
      column.array = {
          rows,    0,      0,      column.format == "U" ? 3 : 2, 0, column.buffers.data(), nullptr,
          nullptr, forget, nullptr};
      schemas_.push_back(&column.schema);
      arrays_.push_back(&column.array);
    }
  }

  ArrowArrayStream stream() {
    return {
        [](ArrowArrayStream* self, ArrowSchema* out) {
          auto& schemas = static_cast<NumpyTable*>(self->private_data)->schemas_;
          *out = {"+s", "", nullptr, 0, std::ssize(schemas), schemas.data(), nullptr, forget, nullptr};
          return 0;
        },
        [](ArrowArrayStream* self, ArrowArray* out) {
          auto& table = *static_cast<NumpyTable*>(self->private_data);
          *out = {};
          if (table.arrays_.empty() || std::exchange(table.given_, true)) return 0;
          *out = {
              table.arrays_[0]->length, 0,       0,      1,      std::ssize(table.arrays_), &table.no_nulls_,
              table.arrays_.data(),     nullptr, forget, nullptr};
          return 0;
        },
        [](ArrowArrayStream* /*self*/) -> const char* { return nullptr; }, forget, this};
  }

 private:
  using Values = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  struct Column {
    std::string name, format;
    Values values = {};
    std::vector<Size> offsets = {0};
    std::string bytes = {};
    std::array<const void*, 3> buffers = {};
    ArrowSchema schema = {};
    ArrowArray array = {};
  };

  /// The table owns all memory, so releasing a structure only marks it.
  static constexpr auto forget = [](auto* structure) { structure->release = nullptr; };

  static void pack(nb::handle objects, Column& column) {
    for (const nb::handle value : objects) column.offsets.push_back(std::ssize(column.bytes += id_of(value)));
    column.buffers = {nullptr, column.offsets.data(), column.bytes.data()};
  }

  std::deque<Column> columns_;  // A deque, so that adding one moves no other.
  std::vector<ArrowSchema*> schemas_;
  std::vector<ArrowArray*> arrays_;
  const void* no_nulls_ = nullptr;
  bool given_ = false;
};

}  // namespace drrec::python
