#include "analyzer/explain/cost_model.h"

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/profile/instruction_cost.h"

namespace fpprobe::analyzer {
namespace {

// Under this part of a purpose's cycles, a surplus is the compiler shuffling things about.
constexpr double kLeastGrowth = 0.15;

// What the instructions would take with nothing else to do. A kernel that waits for memory takes
// longer than its instructions do, and that wait must not be charged to them.
std::optional<double> AloneNs(const Build& build, const Spending& spending) {
  const std::optional<double> issue_ns = IssueNs(build, spending.cycles);
  if (!issue_ns) return std::nullopt;
  const double warps = std::max(1.0, build.residency->warps_per_sm / kSchedulersPerSm);
  return *issue_ns * std::max(1.0, spending.latency / spending.cycles / warps);
}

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

Spending Surplus(const KernelChange& change, Purpose purpose, double most_work_ratio) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (slow[purpose].cycles <= 0 || fast[Purpose::kBase].cycles <= 0) return {};
  double work_ratio =
      std::min(slow[Purpose::kBase].cycles / fast[Purpose::kBase].cycles, most_work_ratio);
  if (slow.executed) work_ratio = std::max(work_ratio, 1.0);
  const double growth = 1 - fast[purpose].cycles * work_ratio / slow[purpose].cycles;
  if (growth < kLeastGrowth) return {};
  Spending surplus = Scaled(slow[purpose], growth);
  surplus.line_cycles = GrownLines(fast[purpose], slow[purpose], work_ratio);
  return surplus;
}

std::optional<double> IssueNs(const Build& build, double cycles) {
  const double cycles_per_ns = build.profile->run.gpu.sm_clock_khz / 1e6;
  if (build.work == nullptr || !build.work->absolute || !build.residency || cycles_per_ns == 0) {
    return std::nullopt;
  }
  const double schedulers =
      build.residency->busy_sms * std::min(kSchedulersPerSm, build.residency->warps_per_sm);
  return cycles / schedulers / cycles_per_ns;
}

std::optional<Claim> Price(const KernelChange& change, const Spending& surplus, double stretch) {
  if (surplus.cycles <= 0) return std::nullopt;
  const Build& slow = change.slow;
  const double by_proportion_ns = slow.launch_ns * surplus.cycles / slow.work->total.cycles;
  const double alone_ns = AloneNs(slow, surplus).value_or(by_proportion_ns);
  return Claim{.account = {.source = HeaviestLines(surplus.line_cycles)},
               .expected_ns = std::min(by_proportion_ns, alone_ns),
               .at_most_ns = alone_ns * stretch,
               .cycles = surplus.cycles,
               .confidence = slow.work->executed ? Confidence::kHigh : Confidence::kMedium};
}

double ShareOfTime(const KernelProfile& profile, const Spending& spending) {
  if (spending.cycles <= 0) return 0;
  const Build build{
      .profile = &profile, .residency = profile.residency, .work = &profile.code->work()};
  const double share = spending.cycles / build.work->total.cycles;
  const LaunchTimes& times = profile.run.times;
  const std::optional<double> alone_ns = AloneNs(build, spending);
  return alone_ns && times.total_ns > 0
             ? std::min(share, *alone_ns * times.launches / times.total_ns)
             : share;
}

}  // namespace fpprobe::analyzer
