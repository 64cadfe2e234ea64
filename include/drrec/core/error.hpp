#pragma once

#include <concepts>
#include <limits>
#include <stdexcept>
#include <string_view>

#include "drrec/core/strings.hpp"

namespace drrec {

/// What the library throws. The message is one line that names the cause and, where there is one, the fix.
///
/// Messages, notes and warnings name an option as C++ does, in backticks: `user_column`, or with a value,
/// `format = lists`. A program can rewrite these as its own flags or keywords.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The first option that the message names, or nothing.
  [[nodiscard]] std::string_view option() const {
    std::string_view rest = what();
    rest.remove_prefix(std::min(rest.find('`'), rest.size() - 1) + 1);
    return rest.substr(0, rest.find_first_of("` "));
  }
};

/// An option is out of range, and `option()` gives its name.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// There is no usable GPU, it is out of memory, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The caller stopped some work before it had a result.
class Interrupted : public Error {
 public:
  using Error::Error;
};

namespace detail {

template <std::derived_from<Error> E>
[[noreturn]] DRREC_COLD void throw_joined(std::initializer_list<Piece> pieces) {
  throw E(joined(pieces));
}

template <std::derived_from<Error> E = Error, Printable... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw_joined<E>({parts...});
}

/// The message is put together only on failure, so a check that passes allocates nothing.
template <std::derived_from<Error> E = Error, Printable... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw_joined<E>({parts...});
}

/// Options are doubles, and most end up in a float. These limits keep them and their reciprocals finite.
inline constexpr double smallest_option = 1e-30, largest_option = 1e30;

inline void require_between(const char* name, double value, double least, double most) {
  require<OptionError>(value >= least && value <= most, '`', name, "` must be between ", least, " and ", most,
                       ", not ", value);
}

inline void require_count(const char* name, Size value, Size least,
                          Size most = std::numeric_limits<Index>::max()) {
  require<OptionError>(value >= least, '`', name, "` must be at least ", least, ", not ", value);
  require<OptionError>(value <= most, '`', name, "` must be at most ", most, ", not ", value);
}

inline void require_positive(const char* name, double value) {
  require<OptionError>(value > 0, '`', name, "` must be positive, not ", value);
  require_between(name, value, smallest_option, largest_option);
}

/// A bandwidth is squared, which halves the exponents that it may have.
inline void require_bandwidth(const char* name, double value) {
  require_between(name, value, 1e-15, 1e15);
}

inline void require_fraction(const char* name, double value) {
  require<OptionError>(value >= 0 && value < 1, '`', name, "` must be at least 0 and below 1, not ", value);
}

/// Narrows a count that is about to be indexed with 32 bits.
inline Index to_index(const char* what, Size count) {
  require(count >= 0 && count <= std::numeric_limits<Index>::max(), what, ": ", count,
          " is past the limit of 2147483647");
  return static_cast<Index>(count);
}

}  // namespace detail
}  // namespace drrec
