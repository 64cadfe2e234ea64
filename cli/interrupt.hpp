#pragma once

namespace drrec::cli {

/// The status that shells give a program that Ctrl-C has ended.
inline constexpr int interrupted_status = 130;

/// From now on, Ctrl-C or SIGTERM only sets `interrupted`. Another, a second or more later, ends the program.
void catch_interrupts();

bool interrupted();

}  // namespace drrec::cli
