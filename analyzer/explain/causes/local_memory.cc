// local-memory: spilled registers, or an array or struct on the stack.

#include <absl/strings/str_format.h>

#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kLocalPurpose = {Purpose::kLocalMemory};
// The model prices a hit in L1. A frame that doesn't fit there goes out to L2 and DRAM.
constexpr double kLocalMissStretch = 10;

// What holds the kernel's registers down, if anything is known to.
std::optional<std::string> RegisterCap(const KernelProfile& profile) {
  constexpr uint32_t kMostRegisters = 255;
  const Kernel& kernel = profile.kernel();
  if (profile.HasCompilerOption("--?maxrregcount[ =][0-9]+")) return "-maxrregcount";
  if (kernel.registers == kMostRegisters) return "the limit of 255";
  if (kernel.max_threads_per_block) return "__launch_bounds__";
  return std::nullopt;
}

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
  if (!cap) return;
  account.evidence.push_back("registers are capped by " + *cap);
  account.advice = "allow more registers, or keep fewer values live; and " + account.advice;
}

std::optional<Claim> ClaimLocalMemory(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  std::optional<Claim> claim =
      Price(change, Surplus(change, Purpose::kLocalMemory), kLocalMissStretch);
  if (!claim) return std::nullopt;
  claim->account.evidence = {
      InstructionGrowth(change, kLocalPurpose, "local loads and stores"),
      absl::StrFormat("stack frame: %s bytes a thread; registers: %s",
                      change.FromTo([](const Build& build) { return FrameOf(*build.profile); }),
                      RegisterChange(change))};
  DescribeLocalMemory(*change.slow.profile, claim->account);
  return claim;
}

std::optional<Observation> InspectLocalMemory(const KernelProfile& profile) {
  // printf and assert pass their arguments on the stack, usually in code that never runs.
  constexpr double kLeastShareBesidePrintf = 0.1;
  const bool prints = profile.code && !profile.kernel().code->external_functions.empty();
  std::optional<Observation> seen = Observe(profile, kLocalPurpose, "are local loads and stores",
                                            prints ? kLeastShareBesidePrintf : 0);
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
