#include "cpu_build.hpp"

#include "cpu_models.hpp"
#include "program_models.hpp"

#ifndef DRREC_CPU_BUILD
#define DRREC_CPU_BUILD drrec_plain_build
#endif

namespace drrec::compiled {
namespace {

const Registry<Cpu>& registry() {
  static const Registry<Cpu> all = program_models<Cpu>();
  return all;
}

Engine open_engine(const Machine& machine) {
  const auto cpu = std::make_shared<Cpu>(CpuOptions{machine.threads});
  return {cpu, Trainer(*cpu, registry()), machine.ranks};
}

Recommender recommender(TrainedModel model) {
  return {std::move(model), {.threads = 1}, registry().encoders()};
}

}  // namespace

const Encoders<Cpu>& encoders() {
  return registry().encoders();
}

}  // namespace drrec::compiled

constinit const drrec::compiled::CpuBuild DRREC_CPU_BUILD{
    []() -> const drrec::Descriptions& { return drrec::compiled::registry(); }, drrec::compiled::open_engine,
    drrec::compiled::recommender};
