// Facts and claims that the detectors of waiting have in common.
#pragma once

#include <optional>
#include <string>

#include "analyzer/causes/kernel_facts.h"
#include "analyzer/cost/wait_change.h"

namespace fpprobe::analyzer {

// Of figures about waits: sampled if either build's are from PC samples.
Grounds TimedGrounds(const KernelChange& change);
Fact WaitFact(const KernelChange& change, Wait wait);

Fact PerWarpFact(const KernelChange& change, Metric metric, double WaitPoints::*count,
                 std::string subject = "");

// How many more the slow build has than the fast one would for the same computation. 0 unless that
// is much more.
double AddedCount(const KernelChange& change, double fast_count, double slow_count);

// For a change in the code that makes warps wait `added_waits` more times, or longer at so many.
// It claims what those waits were seen to grow by, and nothing if they didn't. Without timed
// evidence it claims only what nothing else explains.
std::optional<Claim> ClaimWaits(const KernelChange& change, Diagnosis diagnosis, Waits waits,
                                double added_waits);

}  // namespace fpprobe::analyzer
