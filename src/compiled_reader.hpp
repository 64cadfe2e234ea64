#pragma once

#include <string>
#include <vector>

#include "drrec/data/id_map.hpp"
#include "drrec/data/item_names.hpp"
#include "drrec/io/log/read_options.hpp"

namespace drrec::compiled {

/// `read_logs`, compiled once for this project's own programs.
LogFile read(const std::vector<std::string>& paths, Ids& ids, const ReadOptions& options = {});

/// The same for `read_names`.
ItemNames read_names(const std::string& path, const NamesOptions& options);

}  // namespace drrec::compiled
