// extra-work: more instructions were executed, and no narrower cause accounts for them.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

using sass::InstructionClass;

double PerThread(const Build& build, InstructionClass of) {
  const Mix& mix = build.profile->code->executed_mix->all;
  return mix[of] / mix.total * build.work->total.instructions / build.work->threads;
}

// The class with the most new instructions, and the branches, whose fall is a clue of its own.
std::string MixChange(const KernelChange& change) {
  const MixColumn& grown = *std::ranges::max_element(kMixColumns, {}, [&](const MixColumn& column) {
    return PerThread(change.slow, column.instruction_class) -
           PerThread(change.fast, column.instruction_class);
  });
  const auto of = [&](InstructionClass wanted) {
    return change.FromTo([&](const Build& build) { return FormatCount(PerThread(build, wanted)); });
  };
  std::string text = absl::StrFormat("%s: %s", grown.title, of(grown.instruction_class));
  if (grown.instruction_class != InstructionClass::kControl) {
    text += "; branches and other control: " + of(InstructionClass::kControl);
  }
  return text;
}

std::optional<Claim> ClaimExtraWork(const KernelChange& change) {
  // A narrower cause brings copies and branches of its own, and undoes unrolling.
  constexpr double kSideEffects = 0.5;
  constexpr double kLeastShare = 0.02;
  if (change.slow.work == nullptr || !change.slow.work->executed) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const double cycles = slow.total.cycles - fast.total.cycles - change.claimed_cycles;
  if (cycles <= std::max(kSideEffects * change.claimed_cycles, kLeastShare * slow.total.cycles) ||
      fast.total.instructions <= 0 || slow.total.instructions <= 0) {
    return std::nullopt;
  }
  Spending surplus = Scaled(slow.total, cycles / slow.total.cycles);
  surplus.line_cycles = GrownLines(fast.total, slow.total, 1);
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;

  const auto growth = [&](InstructionClass of) {
    return PerThread(change.slow, of) / std::max(PerThread(change.fast, of), 1.0);
  };
  const double all_growth =
      slow.total.instructions / slow.threads / (fast.total.instructions / fast.threads);
  Account& account = claim->account;
  account.title = "more instructions executed";
  account.evidence = {InstructionGrowth(change), MixChange(change)};
  account.advice = "see what changed on the lines that now execute more";
  if (fast.threads != slow.threads) {
    account.evidence.push_back("threads a launch: " + change.FromTo([](const Build& build) {
      return FormatCount(build.work->threads);
    }));
  }
  if (change.fast.profile->kernel().code_hash == change.slow.profile->kernel().code_hash) {
    account.evidence.emplace_back("the machine code is identical: its arguments or data differ");
    account.advice = "check that both runs were given the same problem";
  } else if (change.fast.profile->code->denormal_mode == DenormalMode::kFlushed &&
             change.slow.profile->code->denormal_mode == DenormalMode::kPreserved) {
    // Only some of the math library's functions are recognised as precise-math.
    account.evidence.push_back(
        absl::StrFormat("only %s flushes subnormals: if it was built with fast math, that also "
                        "shortens library functions such as tanhf",
                        change.fast.side));
    account.evidence.push_back(FlushWarning(*change.slow.profile));
  } else if (growth(InstructionClass::kControl) < 1 && all_growth > 1) {
    account.evidence.push_back(absl::StrFormat(
        "%s runs more instructions and fewer branches, which suggests branch-free code that "
        "computes both sides of a condition",
        change.slow.side));
    account.advice =
        "branch around the side that isn't needed: a branch on which a warp's lanes "
        "agree costs next to nothing";
  }
  // More memory instructions cost by the traffic that they make, of which the model knows nothing.
  if (growth(InstructionClass::kMemory) > all_growth) claim->confidence = Confidence::kMedium;
  return claim;
}

}  // namespace

extern const Cause kExtraWork = {"extra-work", ClaimExtraWork};

}  // namespace fpprobe::analyzer
