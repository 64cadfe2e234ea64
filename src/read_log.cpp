#include "drrec/io/log/read_log.hpp"

#include "compiled_reader.hpp"

drrec::LogFile drrec::compiled::read(const std::string& path, Ids& ids, const ReadOptions& options) {
  return read_log(path, ids, options);
}
