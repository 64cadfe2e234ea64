#include "drrec/io/log/read_log.hpp"

#include "compiled_reader.hpp"
#include "drrec/io/log/read_names.hpp"

drrec::LogFile drrec::compiled::read(const std::vector<std::string>& paths, Ids& ids,
                                     const ReadOptions& options) {
  return read_logs({paths.begin(), paths.end()}, ids, options);
}

drrec::ItemNames drrec::compiled::read_names(const std::string& path, const NamesOptions& options) {
  return drrec::read_names(path, options);
}
