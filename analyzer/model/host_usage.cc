#include "analyzer/model/host_usage.h"

#include <algorithm>

#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {
namespace {

// Hardware counters start at cuInit, so an early reading that lacks them stands for 0.
HostUsage UsageLess(HostUsage usage, const HostUsage& earlier) {
  for (size_t i = 0; i < kCounterCount; ++i) {
    std::optional<double>& value = usage.values[i];
    if (value) value = std::max(0.0, *value - earlier.values[i].value_or(0));
  }
  return usage;
}

}  // namespace

std::span<const CounterKind> CounterKinds() {
  static constexpr std::array<CounterKind, kCounterCount> kKinds = {{
      {Counter::kCpuNs, "cpu_ns", "CPU time"},
      {Counter::kSystemNs, "system_ns", "system time"},
      {Counter::kPageFaults, "page_faults", "page faults"},
      {Counter::kMajorFaults, "major_page_faults", "major page faults"},
      {Counter::kSwitches, "context_switches", "context switches"},
      {Counter::kPreemptions, "preemptions", "preemptions"},
      {Counter::kInstructions, "instructions", "instructions"},
      {Counter::kCycles, "cycles", "cycles"},
      {Counter::kBranches, "branches", "branches"},
      {Counter::kBranchMisses, "branch_misses", "branch misses"},
  }};
  return kKinds;
}

void HostReadings::Add(const HostCounters& packet) {
  HostUsage usage;
  const auto add = [&](Counter counter, bool known, uint64_t value) {
    if (known) usage[counter] = usage[counter].value_or(0) + static_cast<double>(value);
  };
  add(Counter::kCpuNs, packet.has_user_cpu_ns(), packet.user_cpu_ns());
  add(Counter::kCpuNs, packet.has_system_cpu_ns(), packet.system_cpu_ns());
  add(Counter::kSystemNs, packet.has_system_cpu_ns(), packet.system_cpu_ns());
  add(Counter::kPageFaults, packet.has_minor_page_faults(), packet.minor_page_faults());
  add(Counter::kPageFaults, packet.has_major_page_faults(), packet.major_page_faults());
  add(Counter::kMajorFaults, packet.has_major_page_faults(), packet.major_page_faults());
  add(Counter::kSwitches, packet.has_voluntary_context_switches(),
      packet.voluntary_context_switches());
  for (const Counter counter : {Counter::kSwitches, Counter::kPreemptions}) {
    add(counter, packet.has_involuntary_context_switches(), packet.involuntary_context_switches());
  }
  add(Counter::kInstructions, packet.has_instructions(), packet.instructions());
  add(Counter::kCycles, packet.has_cycles(), packet.cycles());
  add(Counter::kBranches, packet.has_branches(), packet.branches());
  add(Counter::kBranchMisses, packet.has_branch_misses(), packet.branch_misses());
  HostUsage tool;
  tool[Counter::kCpuNs] = static_cast<double>(packet.tool_cpu_ns());
  readings_.push_back({packet.time_ns(), packet.moment(), UsageLess(usage, tool)});
}

HostPhases HostReadings::Phases(bool used_gpu) const {
  if (readings_.empty()) return {};
  std::vector<Reading> readings = readings_;
  std::ranges::stable_sort(readings, {}, &Reading::time_ns);
  HostPhases phases{.whole = readings.back().usage};

  // From here on each reading is less all the start-up before it.
  std::optional<HostUsage> paused_at;
  HostUsage startup;
  std::optional<HostUsage> first_work;
  std::optional<HostUsage> awaited;
  for (const Reading& reading : readings) {
    if (reading.moment == MOMENT_STARTUP_ENDED && paused_at) {
      startup = UsageLess(reading.usage, *paused_at);
      paused_at.reset();
    }
    const HostUsage own = UsageLess(reading.usage, startup);
    if (reading.moment == MOMENT_STARTUP_BEGAN && !paused_at) paused_at = own;
    if (reading.moment == MOMENT_FIRST_WORK && !first_work) first_work = own;
    if (reading.moment == MOMENT_WORK_AWAITED) awaited = own;
  }
  const HostUsage at_exit = UsageLess(phases.whole, startup);
  if (!used_gpu) phases.before = at_exit;
  if (!first_work) return phases;
  phases.before = *first_work;
  // They missed all that came before cuInit.
  std::fill(phases.before.values.begin() + static_cast<ptrdiff_t>(Counter::kInstructions),
            phases.before.values.end(), std::nullopt);
  phases.during = UsageLess(awaited.value_or(at_exit), *first_work);
  if (awaited) phases.after = UsageLess(at_exit, *awaited);
  return phases;
}

}  // namespace fpprobe::analyzer
