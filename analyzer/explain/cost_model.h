// Turns instructions that the slow build has and the fast one lacks into time.
#pragma once

#include <cmath>
#include <optional>

#include "analyzer/explain/cause.h"

namespace fpprobe::analyzer {

// What the slow build spends on a purpose beyond what the fast one would for the same work. Both
// are taken relative to their base spending, which cancels unrolling and changes in problem size.
// Empty unless the purpose grew clearly. Both builds must have a workload.
// A cause that can tell how much more work the slow build does passes that as `most_work_ratio`.
Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio = HUGE_VAL);

// By how many cycles each of the slow build's lines outgrew the fast one's, scaled by `work_ratio`.
LineWeights GrownLines(const Spending& fast, const Spending& slow, double work_ratio);

// A part of `spending`.
Spending Scaled(Spending spending, double factor);

// How long a launch's schedulers need to issue so many cycles. Absent where the workload is only
// proportions, or the GPU is unknown.
std::optional<double> IssueNs(const Build& build, double cycles);

// The model knows nothing of caches, clocks and dependencies, so a claim may be this far short.
inline constexpr double kUsualStretch = 2.5;

// A firm claim with its figures and source lines. Absent if `surplus` is empty.
std::optional<Claim> Price(const KernelChange& change, const Spending& surplus,
                           double stretch = kUsualStretch);

// The part of a kernel's time that `spending`, of its best workload, is likely to take.
double ShareOfTime(const KernelProfile& profile, const Spending& spending);

}  // namespace fpprobe::analyzer
