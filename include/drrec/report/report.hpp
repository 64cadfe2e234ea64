#pragma once

#include <concepts>
#include <filesystem>

#include "drrec/models/built_in.hpp"
#include "drrec/report/write_report.hpp"

namespace drrec {

/// The report on the library's own models. It is a template so that only a program that calls it compiles
/// them.
template <std::same_as<Cpu> B = Cpu>
void write_report(const std::filesystem::path& path, const Findings& findings) {
  write_report(path, findings, built_in_models<B>());
}

}  // namespace drrec
