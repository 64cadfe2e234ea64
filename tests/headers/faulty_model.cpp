// Each of these models has one fault, and the compiler must name it.

#include <type_traits>

#include "drrec/backend/cpu/cpu.hpp"
#include "drrec/models/registry.hpp"

using namespace drrec;

template <int Fault>
struct Model {
  Model(Cpu& backend, const TrainingData& data,
        std::conditional_t<Fault != 1, const Settings&, int> settings);
  static std::conditional_t<Fault != 2, Description, void> describe();
  std::conditional_t<Fault != 3, Form, void> freeze();
  std::conditional_t<Fault != 4, Index, void> steps_per_epoch();
  std::conditional_t<Fault != 5, StepResult<Cpu>, double> step();
  void visit_parameters(const auto& visit) requires(Fault != 6);
  void visit_state(auto& visit) requires(Fault != 7);
  void start_from(std::conditional_t<Fault != 8, const Form&, Form&> form);
};

template <int... Fault>
void add_all(Registry<Cpu>& models) {
  (models.add<Model<Fault>>(), ...);
}

template void add_all<1, 2, 3, 4, 5, 6, 7, 8>(Registry<Cpu>& models);
