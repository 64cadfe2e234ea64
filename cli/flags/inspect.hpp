#pragma once

#include "common.hpp"
#include "reading.hpp"

namespace drrec::cli {

inline void add_inspect(CLI::App& command, CommonArguments& common, InspectArguments& a) {
  add_log(command, "file", a.log, "A model file, or a log: files, folders, or - for standard input")
      ->required();
  add_threads(command, common);
  add_output(command, common);
  add_reading(command, a.reading);
}

}  // namespace drrec::cli
