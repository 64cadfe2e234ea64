// Any bytes must be refused with a one-line drrec::Error, or be a model that serves or a checkpoint that
// trains.

#include <cstdint>
#include <cstdlib>

#include "drrec/io.hpp"
#include "drrec/models/dr_gnn/dr_gnn.hpp"
#include "drrec/serve/recommender.hpp"
#include "drrec/train/fit.hpp"
#include "support/files.hpp"
#include "support/resealed.hpp"

namespace {

using namespace drrec;

void serve(const std::string& path) {
  const Recommender recommender(load_model(path));
  const Ids& ids = recommender.model().ids;
  if (ids.users.size() > 0) static_cast<void>(recommender.for_user(ids.users.id(0)));
  const std::string item(ids.items.size() > 0 ? ids.items.id(0) : "");
  static_cast<void>(recommender.for_history({item}, {.deny = {item}}));
  static_cast<void>(recommender.similar_to(item));
}

/// As the run that wrote the stored checkpoint.
void resume(const std::string& path) {
  static const Csr events = [] {
    Ids ids;
    return histories(read_log(DRREC_STORED "/format1/train.txt", ids).log);
  }();
  Cpu cpu({.threads = 1});
  DrGnn model(cpu, events, {.dim = 4});
  fit(model, {.epochs = 7}, Checkpoint(path, events, {.resume = true}));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static test::TemporaryFolder folder;
  const std::string bytes = test::resealed({data, data + size}), path = folder.write("file", bytes);
  try {
    (bytes.find("\"checkpoint\"") == std::string::npos ? serve : resume)(path);
  } catch (const Error& error) {
    if (error.what() != detail::printable(error.what())) std::abort();
  }
  return 0;
}
