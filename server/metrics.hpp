#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>

#include "drrec/core/strings.hpp"

/// Counters that any thread may add to, and their text for Prometheus.
namespace drrec::server {

inline std::string metric_heading(const char* name, const char* type, const char* help) {
  return strings::sentence("# HELP drrec_", name, ' ', help, "\n# TYPE drrec_", name, ' ', type, '\n');
}

inline std::string metric(const char* name, const char* help, Size value) {
  return strings::sentence(
      metric_heading(name, std::string_view(name).ends_with("_total") ? "counter" : "gauge", help), "drrec_",
      name, ' ', value, '\n');
}

/// The requests for one path.
class Traffic {
 public:
  void add(int status, double seconds) {
    ++of_status_.at(status - first_status);
    ++in_bucket_.at(std::ranges::lower_bound(bounds, seconds) - bounds.begin());
    nanoseconds_ += static_cast<Size>(1e9 * seconds);
  }

  [[nodiscard]] std::string counts(std::string_view path) const {
    std::string text;
    for (int n = 0; n < std::ssize(of_status_); ++n) {
      if (const Size count = of_status_.at(n); count > 0 || n == 0)
        text += strings::sentence("drrec_requests_total{path=\"", path, "\",status=\"", first_status + n,
                                  "\"} ", count, '\n');
    }
    return text;
  }

  [[nodiscard]] std::string histogram(std::string_view path) const {
    using strings::sentence;
    std::string text;
    Size count = 0;
    for (std::size_t n = 0; n < in_bucket_.size(); ++n)
      text += sentence("drrec_request_seconds_bucket{path=\"", path, "\",le=\"",
                       n < bounds.size() ? sentence(bounds.at(n)) : "+Inf", "\"} ", count += in_bucket_.at(n),
                       '\n');
    return sentence(text, "drrec_request_seconds_sum{path=\"", path, "\"} ",
                    strings::fixed(1e-9 * static_cast<double>(nanoseconds_), 6),
                    "\ndrrec_request_seconds_count{path=\"", path, "\"} ", count, '\n');
  }

 private:
  static constexpr int first_status = 200;
  static constexpr std::array bounds{1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 1.0, 10.0};

  std::array<std::atomic<Size>, 400> of_status_{};
  std::array<std::atomic<Size>, bounds.size() + 1> in_bucket_{};
  std::atomic<Size> nanoseconds_ = 0;
};

}  // namespace drrec::server
