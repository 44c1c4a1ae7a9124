// jit-compilation: the binary has no machine code for this GPU, so the driver compiles PTX.

#include <absl/strings/str_format.h>

#include "analyzer/explain/cause.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

double JitNs(const SideProfile& side) { return side.jit.compile_ns + side.jit.cache_load_ns; }

std::string JitActivity(const SideProfile& side) {
  if (JitNs(side) == 0 && side.coldest_jit_ns == 0) {
    return absl::StrFormat("%s compiled nothing", side.side);
  }
  std::string text = absl::StrFormat(
      "%s compiled %s of PTX in %s, and read %s from the driver's cache in %s", side.side,
      FormatCountOf(side.jit.compilations, "module", "modules"), FormatTime(side.jit.compile_ns),
      FormatCount(side.jit.cache_loads), FormatTime(side.jit.cache_load_ns));
  if (side.jit.cache_loads > 0 && side.coldest_jit_ns > side.jit.compile_ns) {
    text += "; its coldest run compiled for " + FormatTime(side.coldest_jit_ns);
  }
  return text;
}

std::optional<Account> InspectJit(const SideProfile& side) {
  if (JitNs(side) == 0 && side.coldest_jit_ns == 0) return std::nullopt;
  return Account{.title = "PTX compiled at run time",
                 .evidence = {JitActivity(side)},
                 .advice =
                     "build machine code for this GPU (-arch=native, or a -gencode for it); "
                     "otherwise keep the driver's cache on and large (CUDA_CACHE_MAXSIZE)"};
}

std::optional<Claim> ClaimJit(const SideProfile& fast, const SideProfile& slow) {
  const double more_ns = JitNs(slow) - JitNs(fast);
  if (more_ns <= 0) return std::nullopt;
  Claim claim{.account = *InspectJit(slow),
              .expected_ns = more_ns,
              .at_most_ns = more_ns,
              .confidence = Confidence::kHigh};
  claim.account.evidence.push_back(JitActivity(fast));
  return claim;
}

}  // namespace

extern const Cause kJitCompilation = {.id = "jit-compilation",
                                      .part = Part::kCodeLoading,
                                      .claim_part = ClaimJit,
                                      .inspect_side = InspectJit};

}  // namespace fpprobe::analyzer
