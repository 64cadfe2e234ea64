#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "drrec/io/log/arrow_abi.hpp"
#include "drrec/io/log/times.hpp"

namespace drrec::detail {

inline bool arrow_bit(const void* bits, Size at) {
  return (static_cast<const unsigned char*>(bits)[at / 8] >> (at % 8) & 1) != 0;
}

/// `at` includes the array's offset.
inline bool arrow_is_null(const ArrowArray& array, Size at) {
  return array.null_count != 0 && array.buffers[0] != nullptr && !arrow_bit(array.buffers[0], at);
}

/// Gives the values of one column of an Arrow table as the text that a file would hold, so that tables and
/// files are read by the same rules. A null or a NaN is empty.
class ArrowColumn {
 public:
  DRREC_COLD explicit ArrowColumn(const ArrowSchema& schema) {
    constexpr Time nanoseconds = 1'000'000'000;
    constexpr std::array<Layout, 29> layouts{{{"n", Kind::nothing},
                                              {"b", Kind::boolean},
                                              {"c", Kind::integer, 1},
                                              {"C", Kind::natural, 1},
                                              {"s", Kind::integer, 2},
                                              {"S", Kind::natural, 2},
                                              {"i", Kind::integer, 4},
                                              {"I", Kind::natural, 4},
                                              {"l", Kind::integer, 8},
                                              {"L", Kind::natural, 8},
                                              {"f", Kind::real, 4},
                                              {"g", Kind::real, 8},
                                              {"u", Kind::text, 4},
                                              {"U", Kind::text, 8},
                                              {"z", Kind::text, 4},
                                              {"Z", Kind::text, 8},
                                              {"vu", Kind::text_view},
                                              {"vz", Kind::text_view},
                                              {"tdD", Kind::date, 4, 0},
                                              {"tdm", Kind::date, 8, 1000},
                                              {"tss", Kind::time, 8, 1},
                                              {"tsm", Kind::time, 8, 1000},
                                              {"tsu", Kind::time, 8, one_second},
                                              {"tsn", Kind::time, 8, nanoseconds},
                                              {"tts", Kind::clock, 4, 1},
                                              {"ttm", Kind::clock, 4, 1000},
                                              {"ttu", Kind::clock, 8, one_second},
                                              {"ttn", Kind::clock, 8, nanoseconds},
                                              {"", Kind::unreadable}}};
    // A timestamp's zone follows a colon. Its values are in UTC whatever that is.
    const std::string_view format = schema.format, type = format.substr(0, format.find(':'));
    layout_ = *std::find_if(layouts.begin(), layouts.end() - 1,
                            [&](const Layout& one) { return one.format == type; });
    if (schema.dictionary != nullptr) labels_ = std::make_unique<ArrowColumn>(*schema.dictionary);
  }

  [[nodiscard]] bool is_readable() const {
    return labels_ ? labels_->is_readable() : layout_.kind != Kind::unreadable;
  }

  [[nodiscard]] bool is_text() const {
    return labels_ ? labels_->is_text() : layout_.kind == Kind::text || layout_.kind == Kind::text_view;
  }

  [[nodiscard]] bool holds_times() const { return layout_.kind == Kind::date || layout_.kind == Kind::time; }

  /// Whether it has given a float so large that its neighbours are no longer all whole numbers.
  [[nodiscard]] bool gave_coarse_float() const { return labels_ ? labels_->gave_coarse_float() : is_coarse_; }

  /// From now on, dates and times are seconds since 1970, which are much quicker to write and to read.
  void count_seconds() { counts_seconds_ = true; }

  /// Valid until the next call, and only as long as `array` is.
  std::string_view text(const ArrowArray& array, Size row) {
    const Size at = array.offset + row;
    if (layout_.kind == Kind::nothing || layout_.kind == Kind::unreadable || arrow_is_null(array, at))
      return {};
    const void* values = array.buffers[1];
    if (labels_) {
      const Size label =
          layout_.kind == Kind::integer ? integer(values, at) : static_cast<Size>(natural(values, at));
      require(label >= 0 && label < array.dictionary->length,
              "the table has a code that is not among its labels");
      return labels_->text(*array.dictionary, label);
    }
    switch (layout_.kind) {
      case Kind::boolean:
        return arrow_bit(values, at) ? "true" : "false";
      case Kind::integer:
        return written(integer(values, at));
      case Kind::natural:
        return written(natural(values, at));
      case Kind::real:
        return layout_.bytes == 4 ? real(load<float>(values, at)) : real(load<double>(values, at));
      case Kind::text:
        return {static_cast<const char*>(array.buffers[2]) + integer(values, at),
                static_cast<std::size_t>(integer(values, at + 1) - integer(values, at))};
      case Kind::text_view:
        return viewed(array, static_cast<const char*>(values) + 16 * at);
      default:
        return moment(integer(values, at));
    }
  }

 private:
  enum class Kind {
    unreadable,
    nothing,
    boolean,
    integer,
    natural,
    real,
    text,
    text_view,
    date,
    time,
    clock
  };

  struct Layout {
    std::string_view format;
    Kind kind = Kind::unreadable;
    int bytes = 0;        ///< Of a value, or of a text's offset.
    Time per_second = 0;  ///< 0 for days.
  };

  template <class T>
  requires std::is_arithmetic_v<T>
  static T load(const void* values, Size at) {
    T value;
    std::memcpy(&value, static_cast<const char*>(values) + at * Size{sizeof(T)}, sizeof(T));
    return value;
  }

  [[nodiscard]] Size integer(const void* values, Size at) const {
    if (layout_.bytes >= 4)
      return layout_.bytes == 8 ? load<Size>(values, at) : load<std::int32_t>(values, at);
    return layout_.bytes == 2 ? load<std::int16_t>(values, at) : Size{load<std::int8_t>(values, at)};
  }

  [[nodiscard]] std::uint64_t natural(const void* values, Size at) const {
    return static_cast<std::uint64_t>(integer(values, at)) & (~std::uint64_t{0} >> (64 - 8 * layout_.bytes));
  }

  std::string_view written(auto... what) {
    return {chars_.data(), std::to_chars(chars_.data(), chars_.data() + chars_.size(), what...).ptr};
  }

  /// pandas turns a column of integers with gaps into floats, so a whole number is written as one.
  std::string_view real(std::floating_point auto value) {
    if (std::isnan(value)) return {};
    is_coarse_ = is_coarse_ || std::abs(value) >= (sizeof value == 4 ? 0x1p24 : 0x1p53);
    return std::abs(value) < 0x1p53 && value == std::floor(value) ? written(static_cast<Size>(value))
                                                                  : written(value);
  }

  /// Up to 12 bytes are inside the view. Longer text is in one of the buffers after the second.
  static std::string_view viewed(const ArrowArray& array, const char* view) {
    const auto length = load<std::uint32_t>(view, 0);
    if (length <= 12) return {view + 4, length};
    return {static_cast<const char*>(array.buffers[2 + load<std::int32_t>(view, 2)]) +
                load<std::int32_t>(view, 3),
            length};
  }

  std::string_view moment(Size count) {
    const Time per = layout_.per_second, seconds = per == 0 ? count * 86'400 : count / per;
    if (count == std::numeric_limits<Size>::min()) return {};  // NumPy's "not a time".
    if (seconds <= -most_epoch_seconds / 2 || seconds >= most_epoch_seconds) return "out of range";
    const Time fraction = per == 0 ? 0 : count % per * one_second / per;
    if (counts_seconds_ && seconds > 0) {
      const std::size_t length = written(seconds).size();
      if (fraction == 0) return {chars_.data(), length};
      std::to_chars(chars_.data() + length, chars_.data() + chars_.size(), one_second + fraction);
      chars_[length] = '.';
      return {chars_.data(), length + 7};
    }
    const std::string iso = format_time(seconds * one_second + fraction);
    const std::size_t first = layout_.kind == Kind::clock ? 11 : 0;
    const std::size_t last = layout_.kind == Kind::date ? 10 : iso.size() - (first > 0 ? 1 : 0);
    return {chars_.data(), iso.copy(chars_.data(), last - first, first)};
  }

  Layout layout_;
  std::unique_ptr<ArrowColumn> labels_;  ///< Set if the values are codes into a dictionary.
  bool counts_seconds_ = false, is_coarse_ = false;
  std::array<char, 40> chars_{};
};

}  // namespace drrec::detail
