// function-calls: a function is no longer inlined. The call costs a little, and what the compiler
// can no longer do across it often costs more.

#include <absl/strings/str_join.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/profile/scaffolding.h"
#include "analyzer/symbols/names.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kCallsPurpose = {Purpose::kCalls};

// A function that is private to a kernel is named "$kernel$function".
std::set<std::string> Callees(const KernelProfile& profile) {
  std::set<std::string> names;
  for (const sass::Routine& routine : profile.kernel().code->routines) {
    if (routine.address == 0 || IsCompilerHelper(routine)) continue;
    names.insert(Demangle(routine.name.substr(routine.name.rfind('$') + 1)).bare);
  }
  return names;
}

void DescribeCalls(const KernelProfile& profile, const std::set<std::string>& callees,
                   Account& account) {
  constexpr size_t kMostNames = 4;
  const Tallies& tallies = profile.code->work().tallies;
  const bool indirect = tallies.indirect_calls > tallies.calls / 2;
  account.title = indirect ? "calls through pointers" : "functions not inlined";
  if (!callees.empty()) {
    std::vector<std::string> names(callees.begin(), callees.end());
    if (names.size() > kMostNames) {
      names.resize(kMostNames);
      names.emplace_back("…");
    }
    account.evidence.push_back("not inlined: " + absl::StrJoin(names, ", "));
  }
  account.advice = indirect
                       ? "pass the function as a template argument or a lambda, or use a switch"
                       : "remove __noinline__; under -rdc, define the function in a header or "
                         "link with -dlto";
  account.advice += ". Inlining may fuse more multiply-adds, which changes the last bits";
}

std::optional<Claim> ClaimFunctionCalls(const KernelChange& change) {
  if (change.slow.work == nullptr || change.SameCode()) return std::nullopt;
  const Workload& slow = *change.slow.work;
  const Tallies& before = change.fast.work->tallies;
  const Spending surplus = Surplus(change, Purpose::kCalls);
  // One function's calls can grow with its loop, where the other steps don't.
  std::set<std::string> callees = Callees(*change.slow.profile);
  for (const std::string& name : Callees(*change.fast.profile)) callees.erase(name);
  if (slow.tallies.calls == 0 || (callees.empty() && before.calls > 0 &&
                                  slow.tallies.indirect_calls <= before.indirect_calls)) {
    return std::nullopt;
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;
  claim->account.evidence = {
      PerThreadChange(change, "calls", [](const Workload& work) { return work.tallies.calls; }),
      InstructionGrowth(change, kCallsPurpose, "to call, return and pass values")};
  // A few calls explain much only through their effects, which may have another reason.
  if (surplus.cycles < kHotShare * slow.total.cycles) claim->confidence = Confidence::kMedium;
  DescribeCalls(*change.slow.profile, callees, claim->account);
  return claim;
}

std::optional<Observation> InspectFunctionCalls(const KernelProfile& profile) {
  // Nothing is inlined under -G, which is a finding of its own.
  if (!profile.code || profile.code->work().tallies.calls == 0 || profile.IsDebugBuild()) {
    return std::nullopt;
  }
  std::optional<Observation> seen = Observe(profile, kCallsPurpose, "call, return and pass values");
  if (seen) DescribeCalls(profile, Callees(profile), seen->account);
  return seen;
}

}  // namespace

extern const Cause kFunctionCalls = {"function-calls", ClaimFunctionCalls, InspectFunctionCalls};

}  // namespace fpprobe::analyzer
