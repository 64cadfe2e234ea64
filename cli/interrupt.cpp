#include "interrupt.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>

namespace drrec::cli {
namespace {

std::atomic<std::int64_t> first_at = 0;  // In milliseconds.
std::atomic<bool> announces = true, has_launcher = false;

/// `timeout` and job schedulers send one signal twice, to the process and to its group.
void on_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = 1 + time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (std::int64_t first = 0; !first_at.compare_exchange_strong(first, now)) {
    if (now - first >= 1000) _exit(interrupted_status);
    return;
  }
  if (!announces) return;
  std::string_view message =
      "\ndrrec: stopping, and keeping the best model so far; Ctrl-C again quits at once\n";
  if (has_launcher) {
    message = number == SIGUSR1
                  ? "\ndrrec: stopping, and keeping the best model so far\n"
                  : "\ndrrec: stopping; the launcher may kill the ranks before they have saved, so "
                    "next time send it SIGUSR1\n";
  }
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
}

}  // namespace

void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void outlive_pipes() {
  std::signal(SIGPIPE, SIG_IGN);
}

void catch_interrupts(const Ranks& ranks) {
  announces = ranks.leads();
  has_launcher = ranks.several();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaction(number, &action, nullptr);

  struct sigaction before {};
  sigaction(SIGHUP, &action, &before);
  if (before.sa_handler == SIG_IGN) sigaction(SIGHUP, &before, nullptr);  // nohup stays in force.
}

bool interrupted() {
  return first_at != 0;
}

}  // namespace drrec::cli
