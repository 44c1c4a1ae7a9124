// A kernel whose time changed, and what its slow build does that the fast one doesn't.
#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "analyzer/cost/tuning.h"
#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

struct Build {
  const KernelProfile* profile = nullptr;
  Shape shape;
  std::optional<Residency> residency;  // Of that shape.
  // On the same basis for both builds. Null for both if either lacks its code.
  const Workload* work = nullptr;
  // How many of its launches do the work of one of the fast build's. `work` is that of them all.
  double launches = 1;
};

// The sides are fast and slow, never a and b, so that swapping them only changes signs. No price
// of the model's is taken from the change that it is to explain, so only timed evidence, which
// shares the slow build's time out, may read that.
struct KernelChange {
  Build fast;
  Build slow;
  double fast_ns = 0;  // Of a launch.
  Tuning tuning;
  // For each line of the slow build, the fast one's line with the same code. Without folders.
  std::map<SourceLine, SourceLine> former_lines;
  double launches = 1;  // The fast build's in the loss, counting overlapped time once.
  double slow_ns = 0;   // For the work of one of them.
  // How many times as much the counted launches slowed down as all launches did.
  double counted_excess = 1;

  bool SameCode() const {
    return slow.profile->kernel().code &&
           fast.profile->kernel().code_hash == slow.profile->kernel().code_hash;
  }
  // Then the blocks decide which lanes work together, and all that follows from that.
  bool OnlyBlocksDiffer() const { return SameCode() && fast.shape.block != slow.shape.block; }
};

// A kernel's average launch on its own, with its best workload if it has code.
Build BuildOf(const KernelProfile& profile);

// Whether `growth` is more than sampling could make of no change, given each side's standard error.
bool IsBeyondChance(double growth, double fast_error, double slow_error);

// The rest needs both builds to have a workload.

// How many times as much the slow build computes: by floating-point operations where both have a
// fair number, or else by all steps that aren't scaffolding.
double ComputationRatio(const KernelChange& change);
// Whether it is known to compute clearly more, as against doing the same in a worse way.
bool ComputesMore(const KernelChange& change);
// Whether its counters and indices are 64 bits wide, where the fast build's are not.
bool WidensComparisons(const KernelChange& change);

// How many of the slow workload's units make one of the fast one's. Absent if only the amount of
// computation could tell, as when just one of them has a loop of unknown length.
std::optional<double> KnownUnit(const KernelChange& change);
// A count of the slow workload's, in the fast one's units.
double InFastUnits(const KernelChange& change, double slow_count);

// What the slow build spends on a purpose beyond what the fast one would for the same work. Both
// are taken relative to their base spending, which cancels unrolling and changes in problem size.
// Empty unless the purpose grew clearly.
// A cause that can tell how much more work the slow build does passes that as `most_work_ratio`.
Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio = HUGE_VAL);

// By how many cycles each of the slow build's lines outgrew the fast one's, scaled by `work_ratio`.
LineWeights GrownLines(const KernelChange& change, const LineWeights& fast, const LineWeights& slow,
                       double work_ratio = 1);

}  // namespace fpprobe::analyzer
