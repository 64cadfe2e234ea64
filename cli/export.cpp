#include "drrec/io/store/export.hpp"

#include "commands.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

int export_model(const CommonArguments& common, const ExportArguments& arguments) {
  const TrainedModel model = load(arguments.model);
  const Index width = export_vectors(arguments.out, model, {common.machine.threads});
  if (common.json) {
    std::cout << Json{{"users", model.users()}, {"items", model.items()}, {"width", width}}.dump() << '\n';
  } else {
    std::cout << printable(arguments.out) << ": vectors of width " << width << " for " << model.users()
              << " users and " << model.items() << " items; rank by their inner product\n";
  }
  return 0;
}

}  // namespace drrec::cli
