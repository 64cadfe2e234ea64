#pragma once

#include <string>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::compiled {

/// `read_logs`, compiled once for this project's own programs.
LogFile read(const std::vector<std::string>& paths, Ids& ids, const ReadOptions& options = {});

}  // namespace drrec::compiled
