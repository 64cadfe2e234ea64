#pragma once

#include <exception>
#include <filesystem>
#include <iostream>

#include "drrec/drrec.hpp"
#include "drrec/train.hpp"

// The only lines that differ between the CPU and the GPU.
#ifdef DRREC_WITH_CUDA
#include "drrec/cuda.cuh"
using Engine = drrec::Cuda;
#else
using Engine = drrec::Cpu;
#endif

struct ExampleData {
  drrec::Csr train, test;
};

/// Runs `example` on train.txt and test.txt of the folder that the program was given, or on a generated log.
inline int run_example(int argc, char** argv, drrec::Format format, void (*example)(const ExampleData&)) {
  try {
    std::cout.precision(7);
    if (argc < 2) {
      std::cout << "no data folder given: using a synthetic log\n";
      const drrec::SyntheticLog log = drrec::synthetic_log();
      example({log.train, log.test});
    } else {
      const std::filesystem::path folder = argv[1];
      drrec::Ids ids;
      const auto read = [&](const char* name) {
        const drrec::LogFile file = drrec::read_log(folder / name, ids, {.format = format});
        for (const std::string& warning : file.report.warnings) std::cerr << name << ": " << warning << '\n';
        return drrec::histories(file.log);
      };
      example({read("train.txt"), read("test.txt")});
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
