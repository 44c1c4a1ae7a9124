// precise-math: IEEE division and roots, or the math library, in place of approximations.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/subnormal_evidence.h"

namespace fpprobe::analyzer {
namespace {

struct FamilyAdvice {
  MathFamily family;
  const char* title;
  const char* flag;
  const char* intrinsics;
};

constexpr std::array<FamilyAdvice, 4> kFamilies = {{
    {MathFamily::kDivision, "IEEE division", "-prec-div=false",
     "__fdividef (2 ulp) or a product with the reciprocal"},
    {MathFamily::kRoot, "IEEE square root", "-prec-sqrt=false", "x * rsqrtf(x) (NaN at 0)"},
    {MathFamily::kSinCos, "library sin or cos", nullptr, "__sinf and __cosf (poor beyond ±π)"},
    {MathFamily::kExponential, "library exp, log, pow, tanh or erf", nullptr,
     "__expf, __logf and __powf (error grows with the argument), __tanhf (11 bits), and products "
     "for small whole powers; erff has no fast form"},
}};

struct Operations {
  double precise = 0;
  double approximate = 0;

  double All() const { return precise + approximate; }
  double PreciseShare() const { return precise > 0 ? precise / All() : 0; }
};

Operations CountOperations(const KernelProfile& profile, bool executed, MathFamily family) {
  Operations count;
  for (const MathSite& site : profile.code->math) {
    if (site.operation.family != family || site.operation.precision == Precision::kFp64) continue;
    (site.operation.IsPrecise() ? count.precise : count.approximate) +=
        executed ? site.executed : site.weight;
  }
  return count;
}

// The slow build divides or calls pow where the fast one multiplies: it has far more of those, and
// yet no more operations in all.
bool StandsInForProducts(const KernelChange& change, MathFamily family, const Operations& fast,
                         const Operations& slow) {
  constexpr double kFarMore = 3;
  const bool powers =
      std::ranges::any_of(change.slow.profile->code->math,
                          [](const MathSite& site) { return site.operation.name == "pow"; });
  return (family == MathFamily::kDivision || (family == MathFamily::kExponential && powers)) &&
         slow.precise > kFarMore * fast.All() && ComputationRatio(change) < kClearGrowth;
}

// More of the same operations is extra work. This cause needs a change in their kind.
Spending PreciseSurplus(const KernelChange& change, MathFamily family) {
  constexpr double kLeastShift = 0.05;
  const bool executed = change.slow.work->executed();
  const Operations fast = CountOperations(*change.fast.profile, executed, family);
  const Operations slow = CountOperations(*change.slow.profile, executed, family);
  if (StandsInForProducts(change, family, fast, slow)) return Surplus(change, PurposeOf(family));
  // Otherwise only a division can vanish in a fast build, into a reciprocal root.
  if (fast.approximate == 0 && family != MathFamily::kDivision) return {};
  if (slow.PreciseShare() - fast.PreciseShare() <= kLeastShift) return {};
  // The sequences' own copies and branches swell the base, so the operations measure the work too.
  const double threads_ratio = executed ? 1 : change.slow.work->threads / change.fast.work->threads;
  if (change.slow.work->basis == Basis::kSampled) return Surplus(change, PurposeOf(family));
  return Surplus(change, PurposeOf(family),
                 fast.All() > 0 ? threads_ratio * slow.All() / fast.All() : HUGE_VAL);
}

void NameAndAdvise(const std::vector<const FamilyAdvice*>& families, Account& account) {
  std::vector<std::string> titles;
  std::vector<std::string> flags;
  std::vector<std::string> intrinsics;
  for (const FamilyAdvice* family : families) {
    titles.emplace_back(family->title);
    intrinsics.emplace_back(family->intrinsics);
    if (family->flag != nullptr) flags.emplace_back(family->flag);
  }
  if (titles.size() > 1 && flags.size() == 2) titles[1] = "square root";
  account.title = absl::StrJoin(titles, " and ");
  account.advice = absl::StrFormat("%s for the whole file; or, only here, %s",
                                   flags.size() == families.size()
                                       ? absl::StrJoin(flags, " ") + " (up to 2 ulp of error)"
                                       : "--use_fast_math (which implies -ftz)",
                                   absl::StrJoin(intrinsics, ", "));
}

// The operations' own lines. The compiler gives some of their instructions a neighbour's.
std::vector<SourceLine> PreciseLines(const KernelChange& change,
                                     const std::vector<Purpose>& purposes) {
  const auto by_line = [&](const Build& build) {
    Spending operations;
    for (const MathSite& site : build.profile->code->math) {
      if (site.operation.IsPrecise() &&
          std::ranges::count(purposes, PurposeOf(site.operation.family)) > 0) {
        operations.line_cycles[site.line] += build.work->executed() ? site.executed : site.weight;
      }
    }
    return operations;
  };
  return HeaviestLines(GrownLines(by_line(change.fast), by_line(change.slow), 1));
}

std::string MathOf(const Build& build) {
  const std::string list = ListMath(*build.profile->code, [](const MathSite& site) {
    return site.operation.precision != Precision::kFp64;
  });
  return absl::StrFormat("%s has %s", build.side, list.empty() ? "none of these operations" : list);
}

std::optional<Claim> ClaimPreciseMath(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  Spending surplus;
  std::vector<const FamilyAdvice*> families;
  std::vector<Purpose> purposes;
  for (const FamilyAdvice& family : kFamilies) {
    const Spending more = PreciseSurplus(change, family.family);
    if (more.cycles <= 0) continue;
    surplus.Add(more);
    families.push_back(&family);
    purposes.push_back(PurposeOf(family.family));
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;
  claim->account.evidence = {InstructionGrowth(change, purposes, "for these operations"),
                             MathOf(change.slow), MathOf(change.fast),
                             FlushWarning(*change.slow.profile)};
  claim->account.source = PreciseLines(change, purposes);
  NameAndAdvise(families, claim->account);
  return claim;
}

std::optional<Observation> InspectPreciseMath(const KernelProfile& profile) {
  if (!profile.code) return std::nullopt;
  std::vector<const FamilyAdvice*> families;
  std::vector<Purpose> purposes;
  for (const FamilyAdvice& family : kFamilies) {
    if (CountOperations(profile, profile.code->work().executed(), family.family).precise > 0) {
      families.push_back(&family);
      purposes.push_back(PurposeOf(family.family));
    }
  }
  std::optional<Observation> seen = Observe(profile, purposes, "are for these operations");
  if (!seen) return std::nullopt;
  seen->account.evidence.push_back(FlushWarning(profile));
  NameAndAdvise(families, seen->account);
  return seen;
}

}  // namespace

extern const Cause kPreciseMath = {"precise-math", ClaimPreciseMath, InspectPreciseMath};

}  // namespace fpprobe::analyzer
