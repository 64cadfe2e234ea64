#include "compiled.hpp"

drrec::compiled::Machine drrec::compiled::join_job() {
  return {};
}
