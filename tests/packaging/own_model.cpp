// The program of docs/new-model.md, for the linter. check.sh compiles that page's own text.

#include "../models/least_squares.hpp"
//

#include <drrec/train.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  drrec::Cpu cpu;
  drrec::Registry<drrec::Cpu> models;  // Or drrec::built_in_models<drrec::Cpu>().
  models.add<shop::LeastSquares<drrec::Cpu>>();

  drrec::Ids ids;
  const drrec::TrainingSet data(drrec::read_log(argv[1], ids).log, &ids, {.hold_out = drrec::Shift::random});
  const drrec::TrainResult result =
      drrec::train_model(drrec::Trainer(cpu, models), "least-squares", data, {.settings = {{"dim", 8}}});
  std::cout << "NDCG@20 " << result.model.validation["ndcg@20"].text() << '\n';
  drrec::save_model(argv[2], result.model);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
