#include "compiled.hpp"
#include "cpu_models.hpp"

namespace drrec::compiled {
namespace {

const Registry<Cpu>& registry() {
  static const Registry<Cpu> all = built_in_models<Cpu>();
  return all;
}

}  // namespace

const Descriptions& models() {
  return registry();
}

Session open_cpu(const Machine& machine) {
  const auto cpu = std::make_shared<Cpu>(CpuOptions{machine.threads});
  return {cpu, Trainer(*cpu, registry())};
}

#ifndef DRREC_WITH_CUDA
Session open_cuda(const Machine& /*machine*/) {
  throw DeviceError("this drrec was built without CUDA; use `device = cpu`, or build the cuda preset");
}
#endif

}  // namespace drrec::compiled
