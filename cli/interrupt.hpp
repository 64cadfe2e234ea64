#pragma once

#include "drrec/core/ranks.hpp"

namespace drrec::cli {

/// The status that shells give a program that Ctrl-C has ended.
inline constexpr int interrupted_status = 130;

/// A file that is opened while standard error is closed would take its number, and get the progress written
/// into it. This opens /dev/null in the place of each closed stream, such that using it still fails.
void fill_closed_streams();

/// For a command that writes files: from now on, a reader that closes its pipe does not end the program.
void outlive_pipes();

/// From now on, Ctrl-C, SIGTERM or a closed terminal only sets `interrupted`. Another, a second or more
/// later, ends the program. On several ranks, so does SIGUSR1, which launchers pass on with no deadline.
void catch_interrupts(const Ranks& ranks = {});

bool interrupted();

}  // namespace drrec::cli
