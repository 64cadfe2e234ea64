#include "memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "console.hpp"

namespace drrec::cli {

double bytes_allowed() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      least = std::min(least, static_cast<double>(limit.rlim_cur));
  }
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(path) >> limit) least = std::min(least, limit);
  }
  return least;
}

namespace {

std::string in_gigabytes(double bytes) {
  return fixed(bytes / 1e9, bytes < 1e10 ? 2 : 0) + " GB";
}

/// The flag that saves the most memory when its value is halved.
std::string costliest_flag(const Description& model, const Settings& settings, const Csr& events) {
  std::string flag;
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
      flag = sentence(flag_of(option.name), ' ', value.text());
    }
  }
  return flag;
}

}  // namespace

void require_memory(const compiled::Machine& machine, const Settings& settings, const Csr& events) {
  const Description& model = compiled::models().of(settings);
  if (machine.device != "cpu" || model.memory == nullptr) return;
  const double needed = model.memory(settings, events);
  const double allowed = bytes_allowed();
  if (needed <= allowed) return;
  const std::string flag = costliest_flag(model, settings, events);
  throw Error(sentence("training on ", events.rows(), " users and ", events.cols(), " items needs at least ",
                       in_gigabytes(needed), " of memory, and there are ", in_gigabytes(allowed), "; ",
                       flag.empty() ? "" : "lower " + flag + ", or ",
                       "keep less data with --min-count or --since"));
}

}  // namespace drrec::cli
