// The example of docs/workflow.md. The Python package's tests compare it with the program and with Python.

#include <drrec/workflow.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  drrec::Cpu cpu;
  const drrec::workflow::Session session{drrec::Trainer(cpu, drrec::built_in_models<drrec::Cpu>())};
  const drrec::workflow::Trained result = drrec::workflow::train(
      session,
      {.model = "drgnn", .settings = {{"dim", 8}}, .train = argv[1], .valid = argv[2], .out = argv[3]});
  for (const std::string& warning : result.warnings) std::cerr << warning << '\n';
  std::cout << result.summary.dump(2) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
