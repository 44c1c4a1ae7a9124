// What a launch spends its cycles on, by what the instructions are there for.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analyzer/load/run.h"
#include "analyzer/profile/math_sites.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

struct Program;

enum class Purpose : uint8_t {
  // In the order of MathFamily: FP32 operations of any precision, less their slow paths.
  kDivision,
  kRoot,
  kSinCos,
  kExponential,
  kSlowPath,
  kSubnormalScaling,
  kConversionFlush,
  kPromotion,  // What it costs beyond the same arithmetic in FP32.
  kLocalMemory,
  kUnfusedMultiply,  // An FMUL whose product goes into an FADD.
  kBase,             // All else.
};
inline constexpr size_t kPurposeCount = static_cast<size_t>(Purpose::kBase) + 1;
inline Purpose PurposeOf(MathFamily family) { return static_cast<Purpose>(family); }

struct Spending {
  int in_code = 0;          // Instructions, each counted once.
  double instructions = 0;  // By thread.
  double cycles = 0;        // By warp, here and below.
  double latency = 0;
  LineWeights line_cycles;

  void Add(const Spending& other);
};

// All figures are for the kernel's average launch.
struct Workload {
  bool executed = false;  // From counts, or else from Program::weights.
  // Whether the figures are real amounts, and not just proportions among themselves.
  bool absolute = false;
  double threads = 0;
  std::array<Spending, kPurposeCount> by_purpose;
  Spending total;
  // Outside slow paths: the cycles, and those that full warps would have needed for the same work.
  double regular_cycles = 0;
  double full_warp_cycles = 0;
  LineWeights line_idle_cycles;  // The difference.

  const Spending& operator[](Purpose of) const { return by_purpose[static_cast<size_t>(of)]; }
  // From 0 to 1.
  double LaneUse() const { return regular_cycles > 0 ? full_warp_cycles / regular_cycles : 1; }
};

std::vector<Purpose> FindPurposes(const Program& program);

// With null `counts`, an estimate.
Workload MeasureWorkload(const Program& program, const std::vector<Purpose>& purposes,
                         const KernelRun& run, const Counts* counts);

}  // namespace fpprobe::analyzer
