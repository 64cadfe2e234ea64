#pragma once

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <cmath>

#include <string>

#include "drrec/core/detail/cgroups.hpp"
#include "drrec/workflow/session.hpp"

namespace drrec::detail {

/// The least of the process's limits, and its share of the machine's and a container's memory among
/// `processes`.
inline double bytes_allowed(int processes) {
  double least =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)) / processes;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min(least, static_cast<double>(limit.rlim_cur));
  }
  if (const Size limit = bytes_in_cgroups(); limit > 0)
    least = std::min(least, static_cast<double>(limit) / processes);
  return least;
}

inline std::string in_gigabytes(double bytes) {
  return sentence(bytes < 1e10 ? std::rint(bytes / 1e7) / 100 : std::rint(bytes / 1e9), " GB");
}

/// The option that saves the most memory when its value is halved.
inline std::string costliest_option(const Description& model, const Settings& settings, const Csr& events) {
  std::string named;
  double least = 0.9 * model.memory(settings, events);
  for (const Option& option : model.options) {
    const Value& value = settings[option.name];
    if (value.type() != Value::Type::whole || value.as<double>() > 1e9 || value.as<double>() < 2) continue;
    // An option that the user has raised is the likelier cause, so it goes all the way back to its default.
    Settings smaller = settings;
    const Size half = value.as<Size>() / 2;
    smaller.set(option.name, option.value.as<double>() < value.as<double>()
                                 ? std::min(option.value.as<Size>(), half)
                                 : half);
    if (const double bytes = model.memory(smaller, events); bytes < least) {
      least = bytes;
      named = sentence('`', option.name, " = ", value.text(), '`');
    }
  }
  return named;
}

/// Refuses a training on the CPU that cannot fit in the memory that this process may have, and says what it
/// needs.
DRREC_COLD inline void require_memory(const workflow::Session& session, const Settings& settings,
                                      const Csr& events) {
  const Description& model = session.trainer.models().of(settings);
  if (!session.trainer.on_host() || model.memory == nullptr) return;
  const double needed = model.memory(settings, events);
  const double allowed = bytes_allowed(session.processes);
  if (needed <= allowed) return;
  const std::string named = costliest_option(model, settings, events);
  throw Error(sentence(
      "training on ", session.ranks.several() ? "this rank's " : "", events.rows(), " users and ",
      events.cols(), " items needs at least ", in_gigabytes(needed), " of memory, and there are ",
      in_gigabytes(allowed), "; ", named.empty() ? "" : "lower " + named + ", or ",
      session.ranks.several() ? "use more machines, or " : "", "keep less data with `min_count` or `since`"));
}

}  // namespace drrec::detail
