// local-memory: spilled registers, or an array or struct on the stack.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kLocalPurpose = {Purpose::kLocalMemory};

std::string FrameOf(const KernelProfile& profile) {
  const std::optional<uint32_t> bytes = profile.kernel().local_bytes;
  return bytes ? FormatCount(*bytes) : "?";
}

void DescribeLocalMemory(const KernelProfile& profile, Account& account) {
  const std::optional<std::string> cap = RegisterCap(profile);
  account.title = cap ? "spills to local memory" : "local memory";
  account.advice =
      "index arrays only by constants, unrolling their loops, so that they stay in "
      "registers";
  if (!cap) {
    // A trace never shows __maxnreg__, and shows -maxrregcount only among the compiler's options.
    account.advice += absl::StrFormat(
        "; or, if %s caps the registers, allow more",
        profile.kernel().compiler_options.empty() ? "-maxrregcount or __maxnreg__" : "__maxnreg__");
    return;
  }
  account.evidence.push_back("registers are capped by " + *cap);
  account.advice = "allow more registers, or keep fewer values live; and " + account.advice;
}

std::optional<Claim> ClaimLocalMemory(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  std::optional<Claim> claim = Price(change, Surplus(change, Purpose::kLocalMemory));
  if (!claim) return std::nullopt;
  // Calls save registers, and pass structs and printf's arguments, on the stack.
  if (!RegisterCap(*change.slow.profile) || RegisterCap(*change.fast.profile)) {
    claim->effect_of = {"function-calls", "device-asserts"};
  }
  claim->in_brief = absl::StrFormat("a frame of %s bytes", FrameOf(*change.slow.profile));
  claim->account.evidence = {
      InstructionGrowth(change, kLocalPurpose, "local loads and stores"),
      absl::StrFormat("stack frame: %s bytes a thread; registers: %s",
                      change.FromTo([](const Build& build) { return FrameOf(*build.profile); }),
                      RegisterChange(change))};
  DescribeLocalMemory(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectLocalMemory(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kLocalPurpose, "are local loads and stores");
  if (!seen) return std::nullopt;
  seen->account.evidence.push_back(
      absl::StrFormat("stack frame: %s bytes a thread", FrameOf(profile)));
  DescribeLocalMemory(profile, seen->account);
  return seen;
}

std::optional<std::string> RuleOutLocalMemory(const KernelChange& change) {
  if (change.slow.work == nullptr || (*change.slow.work)[Purpose::kLocalMemory].cycles > 0) {
    return std::nullopt;
  }
  return "spills (none)";
}

}  // namespace

extern const Cause kLocalMemory = {"local-memory", ClaimLocalMemory, InspectLocalMemory,
                                   RuleOutLocalMemory};

}  // namespace fpprobe::analyzer
