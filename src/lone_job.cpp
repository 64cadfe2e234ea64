#include "compiled_reader.hpp"
#include "job.hpp"

namespace drrec::compiled {

Job join_job() {
  return {};
}

ReadLogs reader_on(const Ranks& /*ranks*/) {
  return read;
}

}  // namespace drrec::compiled
