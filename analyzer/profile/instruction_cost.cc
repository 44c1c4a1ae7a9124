// Rates follow the arithmetic throughput table of the CUDA C++ Programming Guide: a pipe that gives
// N results a cycle on a multiprocessor takes 128 / N cycles for a warp on one of four schedulers.
// Latencies are round figures, which only bound what a cause may be charged with.
#include "analyzer/profile/instruction_cost.h"

#include <algorithm>

#include "analyzer/profile/mix.h"
#include "analyzer/profile/promotion.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kArithmeticLatency = 5;
constexpr InstructionCost kSixteenPerCycle = {8, 20};  // Special functions, most conversions.
// L1 moves one warp's 128 bytes a cycle, for all four schedulers.
constexpr InstructionCost kCachedAccess = {4, 35};
constexpr InstructionCost kBranchCost = {2, 12};

double Fp64Cycles(const Gpu& gpu) {
  // Where the driver doesn't say: the best of any GPU, so as not to overstate.
  return Fp32Cycles(gpu) * std::max(gpu.fp32_to_fp64_ratio, 2U);
}

}  // namespace

double Fp32Cycles(const Gpu& gpu) {
  const uint32_t capability = gpu.limits.compute_capability;
  return capability == 75 || capability == 80 ? 2 : 1;
}

InstructionCost CostOf(const sass::Instruction& instruction, const Gpu& gpu) {
  using enum sass::InstructionClass;
  switch (ClassOf(instruction)) {
    case kFp32:
      return {Fp32Cycles(gpu), kArithmeticLatency};
    case kFp64:
      return {Fp64Cycles(gpu), Fp64Cycles(gpu) + kArithmeticLatency};
    case kSpecialFunction:
      return kSixteenPerCycle;
    case kConversion:
      if (instruction.mnemonic.ends_with('P')) return {2, kArithmeticLatency};  // F2FP, I2FP.
      if (!TouchesFp64(instruction)) return kSixteenPerCycle;
      return {std::max(kSixteenPerCycle.cycles, Fp64Cycles(gpu)),
              kSixteenPerCycle.latency + Fp64Cycles(gpu)};
    case kMemory:
      if (instruction.space == sass::MemorySpace::kConstant) return {1, kArithmeticLatency};
      return {kCachedAccess.cycles * std::max(1, instruction.access_bytes / 4),
              kCachedAccess.latency};
    case kControl:
      return kBranchCost;
    default:
      return {1, kArithmeticLatency};
  }
}

}  // namespace fpprobe::analyzer
