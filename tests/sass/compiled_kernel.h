// The kernels of tests/sass/kernels, as the build compiled them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/elf/cubin.h"
#include "sass/isa/instruction.h"

namespace fpprobe::sass {

// The build's, or the one that FPPROBE_TEST_CUBINS names, which another compiler has filled.
std::filesystem::path TestCubinFolder();

// One file for each architecture that `source` was compiled for in that `build`. Never empty.
std::vector<std::filesystem::path> TestCubins(const std::string& source, const std::string& build);
std::filesystem::path HopperCubin(const std::string& source, const std::string& build);
// Of register_split.cu, which only sm_90a can run.
std::filesystem::path RegisterSplitCubin();

// For GoogleTest's messages.
inline void PrintTo(Opcode opcode, std::ostream* out) { *out << NameOf(opcode); }

struct CompiledKernel {
  CompiledKernel(const std::filesystem::path& cubin, std::string_view name);

  // The positions of the reachable instructions with that opcode.
  std::vector<uint32_t> Find(Opcode opcode) const;

  KernelCode code;
  std::vector<Instruction> instructions;
  ControlFlow flow;
};

}  // namespace fpprobe::sass
