#pragma once

#include "common.hpp"
#include "reading.hpp"

namespace drrec::cli {

inline void add_inspect(CLI::App& command, CommonArguments& common, InspectArguments& a) {
  command.add_option("file", a.file, "A log, or - for standard input")->required()->type_name("FILE");
  add_threads(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
