#include "analyzer/explain/cost_model.h"

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/profile/instruction_cost.h"

namespace fpprobe::analyzer {
namespace {

// Under this part of a purpose's cycles, a surplus is the compiler shuffling things about.
constexpr double kLeastGrowth = 0.15;

}  // namespace

Spending Scaled(Spending spending, double factor) {
  spending.instructions *= factor;
  spending.cycles *= factor;
  spending.latency *= factor;
  for (auto& [line, cycles] : spending.line_cycles) cycles *= factor;
  return spending;
}

LineWeights GrownLines(const Spending& fast, const Spending& slow, double work_ratio) {
  // The builds may come from different folders, so only the files' own names are compared.
  std::map<std::string, double> before;
  for (const auto& [line, cycles] : fast.line_cycles) before[FormatLine(line)] += cycles;
  LineWeights grown = slow.line_cycles;
  for (auto& [line, cycles] : grown) cycles -= before[FormatLine(line)] * work_ratio;
  return grown;
}

Spending Surplus(const KernelChange& change, Purpose purpose) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow[purpose].cycles <= 0 || fast[Purpose::kBase].cycles <= 0) return {};
  double work_ratio = slow[Purpose::kBase].cycles / fast[Purpose::kBase].cycles;
  if (slow.executed) work_ratio = std::max(work_ratio, 1.0);
  const double growth = 1 - fast[purpose].cycles * work_ratio / slow[purpose].cycles;
  if (growth < kLeastGrowth) return {};
  Spending surplus = Scaled(slow[purpose], growth);
  surplus.line_cycles = GrownLines(fast[purpose], slow[purpose], work_ratio);
  return surplus;
}

std::optional<double> IssueNs(const KernelChange& change, double cycles) {
  const Build& slow = change.slow;
  const double cycles_per_ns = slow.profile->run.gpu.sm_clock_khz / 1e6;
  if (slow.work == nullptr || !slow.work->absolute || !slow.residency || cycles_per_ns == 0) {
    return std::nullopt;
  }
  const double schedulers =
      slow.residency->busy_sms * std::min(kSchedulersPerSm, slow.residency->warps_per_sm);
  return cycles / schedulers / cycles_per_ns;
}

std::optional<Claim> Price(const KernelChange& change, const Spending& surplus, double stretch) {
  if (surplus.cycles <= 0) return std::nullopt;
  const Build& slow = change.slow;
  Claim claim{.account = {.source = HeaviestLines(surplus.line_cycles)},
              .expected_ns = slow.launch_ns * ShareOf(*slow.work, surplus),
              .cycles = surplus.cycles,
              .confidence = slow.work->executed ? Confidence::kHigh : Confidence::kMedium};
  claim.at_most_ns = claim.expected_ns * stretch;
  // A kernel that waits for memory takes longer than its instructions do, and that wait must not
  // be charged to them.
  if (const std::optional<double> issue_ns = IssueNs(change, surplus.cycles)) {
    const double warps = std::max(1.0, slow.residency->warps_per_sm / kSchedulersPerSm);
    const double alone_ns = *issue_ns * std::max(1.0, surplus.latency / surplus.cycles / warps);
    claim.expected_ns = std::min(claim.expected_ns, alone_ns);
    claim.at_most_ns = alone_ns * stretch;
  }
  return claim;
}

double ShareOf(const Workload& work, const Spending& spending) {
  return work.total.cycles > 0 ? spending.cycles / work.total.cycles : 0;
}

}  // namespace fpprobe::analyzer
