#include "drrec/io/log/read_log.hpp"

#include "compiled_reader.hpp"

drrec::LogFile drrec::compiled::read(const std::vector<std::string>& paths, Ids& ids,
                                     const ReadOptions& options) {
  return read_logs({paths.begin(), paths.end()}, ids, options);
}
