#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/search/auto_fit.hpp"
#include "server.hpp"
#include "train_on.hpp"

namespace drrec::cli {

Trained train_on_cpu(const Job& job, const Csr& events) {
  return train_on(std::make_shared<Cpu>(CpuOptions{job.machine.threads}), job, events);
}

AutoResult search_on_cpu(const Machine& machine, const Log& log, const Ids& ids, const AutoOptions& options) {
  Cpu cpu({machine.threads});
  return auto_fit(cpu, log, ids, options);
}

Server serve_on_cpu(const Machine& machine, const TrainedModel& model) {
  return serve_on(std::make_shared<Cpu>(CpuOptions{machine.threads}), model);
}

}  // namespace drrec::cli
