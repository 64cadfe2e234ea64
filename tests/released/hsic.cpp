// HSIC alone, on Eigen's vectors. It finds the dependence in y = x^2, which correlation misses.

#include "drrec/sequence/hsic.hpp"

#include <Eigen/Core>
#include <iostream>

#include "drrec/backend/cpu/cpu.hpp"

int main() try {
  drrec::Cpu cpu;
  drrec::Hsic hsic(cpu, {.bandwidth = drrec::Bandwidth::median});
  const Eigen::VectorXf x = Eigen::VectorXf::Random(2000), noise = Eigen::VectorXf::Random(2000);
  const Eigen::VectorXf square = x.cwiseAbs2();

  const auto report = [&](const char* name, const Eigen::VectorXf& y) {
    const auto centred = [](const Eigen::VectorXf& v) {
      return (v.array() - v.mean()).matrix().normalized();
    };
    std::cout << std::fixed << name << ": correlation " << centred(x).dot(centred(y)) << ", HSIC "
              << hsic.forward(x, y).value() << '\n';
  };
  report("independent", noise);
  report("y = x^2", square);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
