// Facts, claims and observations that the detectors in kernel/ have in common.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyzer/causes/detector.h"
#include "analyzer/cost/prices.h"

namespace fpprobe::analyzer {

using Builds = Witnesses<Build>;
using Purposes = std::span<const Purpose>;

inline Builds Both(const KernelChange& change) { return {change.slow, &change.fast}; }

// A figure of each workload.
template <typename Measure>
Fact WorkFact(const Builds& builds, Metric metric, Measure measure, std::string subject = "") {
  return builds.Of(
      metric, [&](const Build& build) { return measure(*build.work); },
      GroundsOf(builds.slow.work->basis), std::move(subject));
}

// `count` is for a whole launch. The fact is per thread, or per 100 instructions where nothing was
// counted.
template <typename Count>
Fact RateFact(const Builds& builds, Metric metric, Count count, std::string subject = "") {
  const auto rate = [&](const Workload& work) -> std::optional<double> {
    const double per = work.executed() ? work.threads : work.total.instructions / 100;
    return per > 0 ? std::optional(count(work) / per) : std::nullopt;
  };
  return WorkFact(builds, metric, rate, std::move(subject));
}
inline Fact RateFact(const Builds& builds, Metric metric, double Tallies::*count) {
  return RateFact(builds, metric, [&](const Workload& work) { return work.tallies.*count; });
}

// All instructions, and then those of some purposes, if any.
std::vector<Fact> InstructionFacts(const Builds& builds, Purposes purposes = {});
Fact RegistersFact(const Builds& builds);
Fact OccupancyFact(const Builds& builds);
Fact DenormalModeFact(const Builds& builds);
// How many subnormals -ftz would turn to zero.
Fact FlushableFact(const Build& build);
// The kinds of math operation that `wanted` picks, with how many of each the code has.
void AddMathFacts(const Builds& builds, bool (*wanted)(const MathSite&), std::vector<Fact>& facts);
// For facts about a grid or a block, which are those of one launch shape.
void AddIfSeveralShapes(const Builds& builds, std::vector<Fact>& facts);
void AddIfSameCode(const KernelChange& change, std::vector<Fact>& facts);

// What holds the kernel's registers down, if anything is known to: "-maxrregcount=32".
std::optional<std::string> RegisterCap(const KernelProfile& profile);

// A claim at the model's price, with the lines of `added` and the instructions of `purposes`.
// Absent if `added` is empty.
std::optional<Claim> ClaimSurplus(const KernelChange& change, const Spending& added,
                                  Purposes purposes = {});

// A finding about some purposes, with their instructions and lines. Absent if the kernel would save
// less than `least_share` of its time without them.
std::optional<Observation> Observe(const Build& build, Purposes purposes, double least_share = 0);

}  // namespace fpprobe::analyzer
