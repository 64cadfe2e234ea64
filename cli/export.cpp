#include "drrec/io/store/export.hpp"

#include "commands.hpp"
#include "cpu_encoders.hpp"
#include "interrupt.hpp"
#include "outputs.hpp"
#include "saved_model.hpp"

namespace drrec::cli {

int export_files(const CommonArguments& common, const ExportArguments& arguments) {
  const TrainedModel model = load(arguments.model);
  outlive_pipes();
  std::vector<std::pair<const char*, FileKind>> files{{export_names[0], an_array},
                                                      {export_names[1], an_array},
                                                      {export_names[2], a_list_of_ids},
                                                      {export_names[3], a_list_of_ids}};
  if (arguments.seen) files.emplace_back(seen_name, a_table_of_seen_items);
  const OutputFolder folder(arguments.out, files, inputs_of(common, {{"the model", {arguments.model.file}}}));
  const Index width =
      export_model(arguments.out, model, {{common.machine.threads}, arguments.seen}, compiled::encoders());
  folder.tell_replaced(common);
  if (const Form form = model.form(); form.parts.size() > 1) {
    const BlendPart& part = form.parts.at(form.vector_part());
    warn("these are the vectors of ", printable(compiled::models().label(part.settings).title),
         part.weight > 0 ? ", which is one part of a blend" : ", which the file keeps only for export",
         "; alone they may rank worse than drrec recommend does");
  }
  if (common.json) {
    std::cout << Json{{"users", model.users()}, {"items", model.items()}, {"width", width}}.dump() << '\n';
  } else {
    std::cout << printable(arguments.out) << ": vectors of width " << width << " for " << model.users()
              << " users and " << model.items() << " items; rank by their inner product\n";
  }
  return 0;
}

}  // namespace drrec::cli
