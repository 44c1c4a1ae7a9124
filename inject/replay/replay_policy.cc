#include "inject/replay/replay_policy.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace fpprobe::inject {
namespace {

using enum KindOfEdit;

void AddWholeKernelEdits(const ptx::Kernel& kernel, std::vector<Edits>& variants) {
  Edits fast_math;
  for (const KindOfEdit kind : {kDivision, kRoot, kFlush, kNarrowing, kContraction, kAsserts}) {
    if (ptx::SitesOf(kernel, kind).empty()) continue;
    variants.push_back({{.kind = kind}});
    if (kind > kFlush) continue;
    // These gain more together than apart.
    fast_math.push_back({.kind = kind});
    if (fast_math.size() > 1) variants.push_back(fast_math);
  }
}

void AddRegisterCaps(const ptx::Kernel& kernel, std::set<uint32_t> caps,
                     const sass::MultiprocessorLimits& limits, sass::BlockDemand demand,
                     std::vector<Edits>& variants) {
  constexpr int kOccupancySteps = 2;
  if (ptx::SitesOf(kernel, kRegisterCap).empty()) return;
  if (ptx::HasRegisterCap(kernel)) variants.push_back({{.kind = kRegisterCap}});
  for (int step = 0; step < kOccupancySteps; ++step) {
    const auto next = sass::NextOccupancyStep(limits, demand);
    if (!next || next->shared_bytes < demand.shared_bytes) break;
    demand.registers_per_thread = next->registers_per_thread;
    caps.insert(demand.registers_per_thread);
  }
  for (const uint32_t cap : caps) variants.push_back({{.kind = kRegisterCap, .amount = cap}});
}

void AddLineEdits(const ptx::Kernel& kernel, std::vector<Edits>& variants) {
  constexpr size_t kMostLines = 12;
  std::vector<std::pair<KindOfEdit, ptx::EditSites>> lines;
  for (const KindOfEdit kind : {kDivision, kRoot, kNarrowing}) {
    const std::vector<ptx::EditSites> all = ptx::SitesOf(kernel, kind);
    for (const ptx::EditSites& sites : all) {
      if (all.size() > 1 && sites.line) lines.emplace_back(kind, sites);
    }
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) {
    return std::tuple(line.second.loop_depth, line.second.instructions);
  });
  lines.resize(std::min(lines.size(), kMostLines));
  for (const auto& [kind, sites] : lines) variants.push_back({{.kind = kind, .line = sites.line}});
}

}  // namespace

ReplaySchedule ReplaySchedule::OfEveryLaunch() {
  ReplaySchedule schedule(std::nullopt);
  schedule.takes_all_ = true;
  return schedule;
}

std::optional<uint64_t> ReplaySchedule::Next() {
  ++launches_;
  const bool due =
      takes_all_ || (planned_ ? planned_->contains(launches_) : std::has_single_bit(launches_));
  if (due) postponements_ = 0;
  return std::exchange(overdue_, false) || due ? std::optional(launches_) : std::nullopt;
}

void ReplaySchedule::Postpone() {
  constexpr int kMostPostponements = 3;
  overdue_ = ++postponements_ <= kMostPostponements;
}

std::vector<Edits> VariantsToTry(const ptx::Kernel& kernel, const PlannedKernel& plan,
                                 const sass::MultiprocessorLimits& limits,
                                 sass::BlockDemand demand) {
  std::vector<Edits> variants;
  AddWholeKernelEdits(kernel, variants);
  AddRegisterCaps(kernel, plan.register_caps, limits, demand, variants);
  if (demand.carveout_percent) variants.push_back({{.kind = kCarveout}});
  for (const uint32_t percent : plan.carveouts_percent) {
    variants.push_back({{.kind = kCarveout, .amount = percent}});
  }
  if (plan.by_line) AddLineEdits(kernel, variants);
  std::erase_if(variants, [&](const Edits& edits) {
    return std::ranges::any_of(edits, [&](const ptx::Edit& edit) {
      return plan.barred_edits.contains(static_cast<uint32_t>(edit.kind));
    });
  });
  return variants;
}

bool ChangeValues(const Edits& edits) {
  return std::ranges::any_of(edits, [](const ptx::Edit& edit) { return edit.kind < kAsserts; });
}

int TimedRunsOf(uint64_t duration_ns) {
  constexpr uint64_t kNsPerVariant = 15'000'000;
  return static_cast<int>(std::clamp<uint64_t>(kNsPerVariant / (duration_ns + 1), 5, 15));
}

}  // namespace fpprobe::inject
