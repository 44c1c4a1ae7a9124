// extra-work: more instructions were executed, and no narrower cause accounts for them.

#include <absl/strings/str_format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"
#include "analyzer/explain/subnormal_evidence.h"

namespace fpprobe::analyzer {
namespace {

using sass::InstructionClass;

double ClassPerThread(const Build& build, InstructionClass of) {
  const Mix& mix = build.profile->code->executed_mix->all;
  return mix[of] / mix.total * build.work->total.instructions / build.work->threads;
}

// The class with the most new instructions, and the branches, whose fall is a clue of its own.
std::string MixChange(const KernelChange& change) {
  const MixColumn& grown = *std::ranges::max_element(kMixColumns, {}, [&](const MixColumn& column) {
    return ClassPerThread(change.slow, column.instruction_class) -
           ClassPerThread(change.fast, column.instruction_class);
  });
  const auto of = [&](InstructionClass wanted) {
    return change.FromTo(
        [&](const Build& build) { return FormatCount(ClassPerThread(build, wanted)); });
  };
  std::string text = absl::StrFormat("%s: %s", grown.title, of(grown.instruction_class));
  if (grown.instruction_class != InstructionClass::kControl) {
    text += "; branches and other control: " + of(InstructionClass::kControl);
  }
  return text;
}

// Those of the claiming causes that also change how the code around them is compiled: it gets more
// copies and addresses to compute, and fewer of its loads are in flight together.
std::vector<std::string_view> Reshapers(const KernelChange& change) {
  // These stop the optimiser, so even the arithmetic may grow.
  std::vector<std::string_view> ids = {"function-calls", "device-asserts"};
  if (change.OnlyBlocksDiffer() && !ComputesMore(change)) ids.emplace_back("launch-shape");
  if (!ComputesMore(change)) {
    ids.insert(ids.end(), {"atomics", "memory-width", "loop-unrolling"});
    // These disturb no more than any other cause, so they get all of it only when they are alone.
    if (change.sure_claimants.size() <= 1)
      ids.insert(ids.end(), {"integer-math", "local-memory", "memory-pattern"});
  }
  // The math library needs many more steps for a double than for a float.
  if (change.slow.work->tallies.fp64_arithmetic >
      kClearGrowth * change.fast.work->tallies.arithmetic)
    ids.emplace_back("fp64-promotion");
  // Whatever the reason for more steps in integer code, identical code has only one.
  if (change.SameCode()) std::erase(ids, "memory-pattern");
  std::erase_if(ids,
                [&](std::string_view id) { return std::ranges::count(change.claimants, id) == 0; });
  return ids;
}

bool LostItsBranches(const KernelChange& change) {
  const auto growth = [&](double after, double before) { return after / std::max(before, 1.0); };
  const auto all = [](const Build& build) {
    return build.work->total.instructions / build.work->threads;
  };
  return growth(ClassPerThread(change.slow, InstructionClass::kControl),
                ClassPerThread(change.fast, InstructionClass::kControl)) < 1 &&
         growth(all(change.slow), all(change.fast)) > 1;
}

void DescribeExtraWork(const KernelChange& change, Account& account) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  account.title = slow.executed() ? "more instructions executed" : "more instructions to execute";
  account.advice = "see what changed on the lines that now execute more";
  if (slow.basis == Basis::kStatic) {
    account.evidence = {
        absl::StrFormat("estimated from the code and %s: %s instructions a thread",
                        slow.absolute ? "its constant trip counts" : "equal trip counts",
                        change.FromTo([](const Build& build) {
                          return PerThread(*build.work, build.work->total.instructions);
                        }))};
  } else {
    account.evidence = {InstructionGrowth(change)};
  }
  if (slow.executed()) account.evidence.push_back(MixChange(change));
  if (fast.threads != slow.threads) {
    account.evidence.push_back("threads a launch: " + change.FromTo([](const Build& build) {
      return FormatCount(build.work->threads);
    }));
  }
  if (change.SameCode()) {
    account.evidence.emplace_back("the machine code is identical: its arguments or data differ");
    account.advice = "check that both runs were given the same problem";
  } else if (change.fast.profile->code->denormal_mode == DenormalMode::kFlushed &&
             change.slow.profile->code->denormal_mode == DenormalMode::kPreserved) {
    // Only some of the math library's functions are recognised as precise-math.
    account.evidence.push_back(
        absl::StrFormat("only %s flushes subnormals: if it was built with fast math, that also "
                        "shortens library functions such as exp10f",
                        change.fast.side));
    account.evidence.push_back(FlushWarning(*change.slow.profile));
  } else if (slow.executed() && LostItsBranches(change)) {
    account.evidence.push_back(absl::StrFormat(
        "%s runs more instructions and fewer branches, which suggests branch-free code that "
        "computes both sides of a condition",
        change.slow.side));
    account.advice =
        "branch around the side that isn't needed: a branch on which a warp's lanes "
        "agree costs next to nothing";
  }
}

// Whether the two workloads are in the same unit, so that one can be taken from the other.
bool AreComparable(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow.basis == Basis::kSampled) {
    return change.fast.profile->run.times.timed_launches ==
           change.slow.profile->run.times.timed_launches;
  }
  // More threads may each go round an unknown loop fewer times.
  return fast.absolute == slow.absolute && (slow.absolute || fast.threads == slow.threads);
}

std::optional<Claim> ClaimExtraWork(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Workload& slow = *change.slow.work;
  if (change.fast.work->total.instructions <= 0 || slow.total.instructions <= 0)
    return std::nullopt;
  const std::vector<std::string_view> reshapers = Reshapers(change);
  const bool is_real = slow.absolute && change.fast.work->absolute;
  if (!reshapers.empty()) {
    std::optional<Claim> claim =
        Price(change, Unclaimed(change, is_real ? 1 : ComputationRatio(change)));
    if (!claim) return std::nullopt;
    claim->account.title = "more instructions or longer waits around it";
    claim->effect_of = reshapers;
    return claim;
  }
  const Spending surplus = Unclaimed(change, 1);
  const double least_share = slow.executed() ? 0.02 : 0.1;
  if (!AreComparable(change) || surplus.cycles <= least_share * slow.total.cycles) {
    return std::nullopt;
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;
  // A narrower cause brings copies and branches of its own, and undoes unrolling.
  claim->side_effect_under = !slow.executed() ? 2 : ComputesMore(change) ? 0.25 : 1;
  // Unless it computes more, an unrecognised cause may be what the instructions are for.
  if (!change.SameCode() && ComputationRatio(change) < kClearGrowth) {
    claim->confidence = Confidence::kMedium;
  }
  DescribeExtraWork(change, claim->account);
  if (slow.basis == Basis::kSampled) {
    claim->confidence = Confidence::kLow;
    claim->account.evidence.emplace_back(
        "samples don't show lanes, so divergence or replays look the same");
  }
  return claim;
}

}  // namespace

extern const Cause kExtraWork = {"extra-work", ClaimExtraWork};

}  // namespace fpprobe::analyzer
