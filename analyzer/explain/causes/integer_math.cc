// integer-math: the GPU has no integer divider, and does 64-bit integers in 32-bit halves.

#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kIntegerPurposes = {Purpose::kIntegerDivision, Purpose::kWideIntegers};
constexpr std::span kDivisionPurpose = std::span(kIntegerPurposes).first<1>();

void DescribeIntegers(bool divides, bool wide, Account& account) {
  account.title = !divides ? "64-bit integers"
                  : wide   ? "64-bit integers and their division"
                           : "integer division or modulo by a variable";
  if (divides) {
    account.advice =
        "make the divisor a constant or a template argument, use a shift and a mask for a power of "
        "two, or step the quotient and remainder along with the loop";
  }
  if (wide) {
    account.advice += divides ? "; " : "";
    account.advice += "use int or unsigned where values stay under 2^31; results are then the same";
  }
}

std::optional<Claim> ClaimIntegerMath(const KernelChange& change) {
  if (change.slow.work == nullptr || change.SameCode()) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  // Each division may have grown dearer, and the steps around it with it.
  const double more_divisions =
      fast.tallies.integer_divisions > 0
          ? slow.tallies.integer_divisions / fast.tallies.integer_divisions
          : HUGE_VAL;
  Spending surplus = Surplus(change, Purpose::kIntegerDivision, more_divisions);
  const bool divides = surplus.cycles > 0;
  // Pointers have 64 bits in any build, so a few more high words mean nothing.
  const Spending halves = Surplus(change, Purpose::kWideIntegers);
  const bool compares = WidensComparisons(change);
  const bool wide =
      halves.cycles > 0 && (compares || halves.cycles > slow[Purpose::kWideIntegers].cycles / 2);
  if (wide) surplus.Add(halves);
  // A division before a long loop, or an index outside it, is not what slowed the kernel.
  if (surplus.cycles < kHotShare * slow.total.cycles) return std::nullopt;
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;

  claim->effect_of = {"function-calls"};
  if (!divides && !compares) {
    // These step more pointers.
    claim->effect_of.insert(claim->effect_of.end(), {"device-asserts", "atomics", "memory-width",
                                                     "memory-pattern", "loop-unrolling"});
    claim->side_effect_under = 0.5;
    claim->confidence = Confidence::kMedium;
  }
  std::vector<std::string>& evidence = claim->account.evidence;
  evidence = {InstructionGrowth(change, kIntegerPurposes, "to divide, or on high words")};
  if (divides) {
    evidence.push_back(PerThreadChange(change, "integer divisions", [](const Workload& work) {
      return work.tallies.integer_divisions;
    }));
  }
  if (compares) {
    evidence.push_back(PerThreadChange(change, "64-bit comparisons", [](const Workload& work) {
      return work.tallies.wide_comparisons;
    }));
  }
  DescribeIntegers(divides, wide && (compares || !divides), claim->account);
  return claim;
}

std::optional<Observation> InspectIntegerMath(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kDivisionPurpose, "divide integers");
  if (seen) DescribeIntegers(true, false, seen->account);
  return seen;
}

}  // namespace

extern const Cause kIntegerMath = {"integer-math", ClaimIntegerMath, InspectIntegerMath};

}  // namespace fpprobe::analyzer
