// Turns what the slow build does and the fast one doesn't into time. All of it needs both builds to
// have a workload.
#pragma once

#include <cmath>
#include <optional>

#include "analyzer/explain/cause.h"
#include "analyzer/explain/launch_model.h"

namespace fpprobe::analyzer {

// A smaller rise in any measure is the compiler shuffling things about.
inline constexpr double kClearGrowth = 1.15;
// Code with a smaller part of a kernel's cycles is not in its hot loop.
inline constexpr double kHotShare = 0.02;

// How many times as much the slow build computes: by floating-point operations where both have a
// fair number, or else by all steps that aren't scaffolding.
double ComputationRatio(const KernelChange& change);
// Whether it is known to compute clearly more, as against doing the same in a worse way.
bool ComputesMore(const KernelChange& change);

// Whether its counters and indices are 64 bits wide, where the fast build's are not.
bool WidensComparisons(const KernelChange& change);

// What the slow build spends on a purpose beyond what the fast one would for the same work. Both
// are taken relative to their base spending, which cancels unrolling and changes in problem size.
// Empty unless the purpose grew clearly.
// A cause that can tell how much more work the slow build does passes that as `most_work_ratio`.
Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio = HUGE_VAL);

// What the slow build spends in all, beyond `work_ratio` times the fast one and earlier claims.
Spending Unclaimed(const KernelChange& change, double work_ratio);

// By how many cycles each of the slow build's lines outgrew the fast one's, scaled by `work_ratio`.
LineWeights GrownLines(const Spending& fast, const Spending& slow, double work_ratio);

// A part of `spending`.
Spending Scaled(Spending spending, double factor);

LaunchModel ModelOf(const Build& build);
// A kernel's average launch on its own, with its best workload. It must have code.
Build BuildOf(const KernelProfile& profile);

// The model knows nothing of barriers, imbalance and clocks, so a claim may be this far short.
inline constexpr double kUsualStretch = 2.5;

// A firm claim with its figures and source lines. Absent if `surplus` is empty. Costs overlap, so
// it expects the mean of what the surplus adds to the fast build and what it adds to the rest of
// the slow one.
std::optional<Claim> Price(const KernelChange& change, const Spending& surplus);

// The part of a kernel's time that it would save without `spending`, of its best workload.
double ShareOfTime(const KernelProfile& profile, const Spending& spending);

}  // namespace fpprobe::analyzer
