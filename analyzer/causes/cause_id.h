// The list of causes. Their ids are a contract with users, and their order means nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// CAUSE(Name, "id") makes CauseId::kName, and expects the detector kNameDetector.
#define FPPROBE_CAUSES(CAUSE)                     \
  CAUSE(ApiCalls, "api-calls")                    \
  CAUSE(Atomics, "atomics")                       \
  CAUSE(BankConflicts, "bank-conflicts")          \
  CAUSE(Barriers, "barriers")                     \
  CAUSE(CacheMisses, "cache-misses")              \
  CAUSE(Communication, "communication")           \
  CAUSE(ConstantMemory, "constant-memory")        \
  CAUSE(DebugBuild, "debug-build")                \
  CAUSE(DenormalHandling, "denormal-handling")    \
  CAUSE(DependencyChains, "dependency-chains")    \
  CAUSE(DeviceAsserts, "device-asserts")          \
  CAUSE(Divergence, "divergence")                 \
  CAUSE(Environment, "environment")               \
  CAUSE(ExtraWork, "extra-work")                  \
  CAUSE(FlushedValues, "flushed-values")          \
  CAUSE(FmaContraction, "fma-contraction")        \
  CAUSE(Fp64Promotion, "fp64-promotion")          \
  CAUSE(FunctionCalls, "function-calls")          \
  CAUSE(HostCode, "host-code")                    \
  CAUSE(IntegerMath, "integer-math")              \
  CAUSE(JitCompilation, "jit-compilation")        \
  CAUSE(KernelSwapped, "kernel-swapped")          \
  CAUSE(LaunchCount, "launch-count")              \
  CAUSE(LaunchShape, "launch-shape")              \
  CAUSE(LoadImbalance, "load-imbalance")          \
  CAUSE(LocalMemory, "local-memory")              \
  CAUSE(LoopUnrolling, "loop-unrolling")          \
  CAUSE(MathSlowPath, "math-slow-path")           \
  CAUSE(MemoryFences, "memory-fences")            \
  CAUSE(MemoryPattern, "memory-pattern")          \
  CAUSE(MemoryWidth, "memory-width")              \
  CAUSE(NonfiniteValues, "nonfinite-values")      \
  CAUSE(Occupancy, "occupancy")                   \
  CAUSE(PackedMath, "packed-math")                \
  CAUSE(Pipelining, "pipelining")                 \
  CAUSE(PreciseMath, "precise-math")              \
  CAUSE(SubnormalSlowPath, "subnormal-slow-path") \
  CAUSE(Synchronization, "synchronization")       \
  CAUSE(TensorCores, "tensor-cores")              \
  CAUSE(Transfers, "transfers")

namespace fpprobe::analyzer {

#define FPPROBE_ENUMERATOR(name, id) k##name,
enum class CauseId : uint8_t { FPPROBE_CAUSES(FPPROBE_ENUMERATOR) };
#undef FPPROBE_ENUMERATOR

#define FPPROBE_ID(name, id) id,
inline constexpr std::array kCauseNames = {FPPROBE_CAUSES(FPPROBE_ID)};
#undef FPPROBE_ID

inline const char* NameOf(CauseId id) { return kCauseNames[static_cast<size_t>(id)]; }

}  // namespace fpprobe::analyzer
