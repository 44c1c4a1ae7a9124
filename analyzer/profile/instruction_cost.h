// What an instruction costs one of a multiprocessor's schedulers, for one warp.
#pragma once

#include "analyzer/load/run.h"
#include "sass/instruction.h"

namespace fpprobe::analyzer {

inline constexpr double kSchedulersPerSm = 4;

struct InstructionCost {
  double cycles = 1;   // When other warps fill the waits: the inverse of its pipe's rate.
  double latency = 0;  // When nothing else can run.
};

InstructionCost CostOf(const sass::Instruction& instruction, const Gpu& gpu);

// The cycles of one FP32 addition.
double Fp32Cycles(const Gpu& gpu);

}  // namespace fpprobe::analyzer
