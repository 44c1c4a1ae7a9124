// device-asserts: assert or printf in a kernel. Even one that never fires is a branch and a call,
// across which the compiler moves no loads.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <vector>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kChecksPurpose = {Purpose::kChecks};

bool CallsDriverFunction(const KernelProfile& profile, const char* name) {
  return std::ranges::count(profile.kernel().code->external_functions, name) > 0;
}

void DescribeChecks(const KernelProfile& profile, Account& account) {
  std::vector<const char*> names;
  std::vector<const char*> remedies;
  if (CallsDriverFunction(profile, "__assertfail")) {
    names.push_back("assert");
    remedies.push_back("build with -DNDEBUG, or check once outside the loop");
  }
  if (CallsDriverFunction(profile, "vprintf")) {
    names.push_back("printf");
    remedies.push_back("put printf behind a compile-time switch");
  }
  account.title = absl::StrJoin(names, " and ") + " in device code";
  account.advice =
      absl::StrJoin(remedies, "; ") + ". Results don't change, but errors go unreported";
}

std::optional<Claim> ClaimDeviceAsserts(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const bool prints_more = slow.tallies.reports > kClearGrowth * fast.tallies.reports;
  // Checks that both builds have may only have been compiled a little differently.
  const Spending surplus = Surplus(change, Purpose::kChecks);
  if (!prints_more && surplus.cycles < slow[Purpose::kChecks].cycles / 2) return std::nullopt;
  std::optional<Claim> claim = Price(change, prints_more ? slow[Purpose::kChecks] : surplus);
  if (!claim) return std::nullopt;
  Account& account = claim->account;
  account.evidence = {InstructionGrowth(change, kChecksPurpose, "to check and report")};
  if (slow.tallies.checks > 0) {
    account.evidence.push_back(PerThreadChange(
        change, "checks", [](const Workload& work) { return work.tallies.checks; }));
  }
  if (prints_more) {
    account.evidence.push_back(PerThreadChange(
        change, "calls of printf", [](const Workload& work) { return work.tallies.reports; }));
  }
  // The driver's printf is not in the trace, so the model can't price a call that is made.
  if (prints_more || (!slow.executed() && CallsDriverFunction(*change.slow.profile, "vprintf"))) {
    claim->at_most_ns = change.slow.launch_ns;
  }
  if (prints_more) {
    claim->kind = Claim::Kind::kElastic;
    claim->expected_ns = claim->at_most_ns;
  }
  // A few checks explain much only through their effects, which may have another reason.
  if (!prints_more && surplus.cycles < kHotShare * slow.total.cycles) {
    claim->confidence = Confidence::kMedium;
  }
  DescribeChecks(*change.slow.profile, account);
  return claim;
}

std::optional<Observation> InspectDeviceAsserts(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kChecksPurpose, "check and report");
  if (seen) DescribeChecks(profile, seen->account);
  return seen;
}

}  // namespace

extern const Cause kDeviceAsserts = {"device-asserts", ClaimDeviceAsserts, InspectDeviceAsserts};

}  // namespace fpprobe::analyzer
