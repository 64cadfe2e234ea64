#pragma once

#include <string>

#include "drrec/data/id_map.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::compiled {

/// `read_log`, compiled once for this project's own programs.
LogFile read(const std::string& path, Ids& ids, const ReadOptions& options = {});

}  // namespace drrec::compiled
