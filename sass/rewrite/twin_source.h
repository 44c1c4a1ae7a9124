// A kernel that has been read, and found fit for a twin of some kind.
#pragma once

#include <cstdint>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/elf/cubin.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/target.h"
#include "sass/rewrite/twin_linker.h"

namespace fpprobe::sass {

struct TwinSource {
  // Throws Refusal, or FormatError for a damaged cubin.
  TwinSource(const Cubin& cubin, uint32_t kernel);

  BankUses Banks() const;

  const Target& target;
  KernelCode code;
  std::vector<Instruction> instructions;
  ControlFlow flow;
  uint32_t registers = 0;  // The most that any of its functions uses.
};

}  // namespace fpprobe::sass
