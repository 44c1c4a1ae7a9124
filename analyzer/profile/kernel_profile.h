// All that is known of one kernel on one side.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/denormals.h"
#include "analyzer/profile/gpu_fill.h"
#include "analyzer/profile/math_sites.h"
#include "analyzer/profile/mix.h"
#include "analyzer/profile/residency.h"
#include "analyzer/profile/values.h"
#include "analyzer/profile/warp_time.h"
#include "analyzer/profile/workload.h"

namespace fpprobe::analyzer {

// A loop's own instructions, without those of the loops inside it.
struct LoopProfile {
  uint32_t address = 0;
  double trips = 0;  // By thread in a launch. 0 without counts.
  Mix mix;
};

// What the machine code tells, with or without counts.
struct CodeProfile {
  KernelMix static_mix;
  std::optional<KernelMix> executed_mix;  // Of PTX operations, if `executed_work` is scaled.
  std::optional<KernelMix> sampled_mix;
  Workload estimated_work;
  std::shared_ptr<const Workload> sampled_work;  // Large, and null for most kernels.
  std::optional<Workload> executed_work;
  std::array<std::vector<LoopProfile>, kBasisCount> loops;  // On each basis that it has.
  // Whether its double arithmetic on floats is on variables declared as doubles.
  bool declares_doubles = false;
  DenormalMode denormal_mode = DenormalMode::kUnknown;
  std::optional<ValueProfile> values;
  UncheckedValues unchecked;
  std::vector<MathSite> math;
  std::shared_ptr<const WarpTime> warp_time;  // Null with neither clocks nor PC samples.

  // Null if it has none on that basis.
  const KernelMix* MixOn(Basis basis) const;
  // The best that there is.
  const KernelMix& mix() const {
    return executed_mix ? *executed_mix : sampled_mix ? *sampled_mix : static_mix;
  }
  const Workload& work() const {
    return executed_work ? *executed_work : sampled_work ? *sampled_work : estimated_work;
  }
};

struct KernelProfile {
  KernelRun run;
  std::optional<Shape> main_shape;  // The one that took most time.
  std::optional<Residency> residency;
  std::optional<GpuFill> fill;      // In launches of that shape. Absent if none had timed warps.
  std::optional<CodeProfile> code;  // Absent if the code is missing, or its architecture unknown.
  std::string short_name;  // What reports call it: no other kernel of the analysis has the same.

  const Kernel& kernel() const { return *run.kernel; }
  double probed_launches() const { return run.counts ? run.counts->launches : 0; }
  bool HasPtxCounts() const { return run.counts && run.counts->is_scaled; }
  const WarpTime* warp_time() const { return code ? code->warp_time.get() : nullptr; }
  bool HasSourceLines() const { return code && !code->static_mix.by_line.empty(); }
  // Launches of one shape may do very different work, as the levels of a search do, and the few
  // that were sampled then don't stand for the average. This is what the executed workload took,
  // over `mean_ns`. It is 1 where that is unknown.
  double SampledFactor(double mean_ns) const;
  // The same, but 1 where the two are alike.
  double UnevenFactor(double mean_ns) const;
  bool IsBuiltWithoutFma() const;
  bool IsDebugBuild() const;
};

// Fills in all that follows from each profile's `run`. Many are done in parallel.
void ProfileKernels(const std::vector<KernelProfile*>& profiles);

}  // namespace fpprobe::analyzer
