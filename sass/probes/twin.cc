#include "sass/probes/twin.h"

#include "sass/analysis/waiting.h"
#include "sass/probes/instrument.h"
#include "sass/probes/passes.h"
#include "sass/rewrite/traded_registers.h"
#include "sass/rewrite/twin_source.h"

namespace fpprobe::sass {
namespace {

// Keeps the copies of the counters, which are read back after a launch, within 4 MiB.
constexpr uint32_t kMostCounters = 130'000;

}  // namespace

bool CanMakeTwins(uint32_t architecture) { return FindTarget(architecture) != nullptr; }

uint32_t RegistersForAllProbes() { return PassSets().front().registers; }

Twin MakeTwin(const Cubin& cubin, uint32_t kernel, const TwinRequest& request) {
  const TwinSource source(cubin, kernel);
  const auto& [target, code, instructions, flow, registers] = source;
  std::vector<uint32_t> section_sizes;
  for (const uint32_t section : cubin.TextSections(kernel)) {
    section_sizes.push_back(cubin.elf().sections()[section].data.size() / kInstructionBytes);
  }

  const std::vector<KeepConditions> keep_conditions =
      FindKeepConditions(instructions, flow, code.routines);
  Twin twin{.polls_memory = MayWait(code)};
  for (const auto& [count, passes] : PassSets()) {
    std::optional<RegisterPlan> plan =
        TradesRegisters(instructions)
            ? PlanTradedRegisters(target, instructions, flow, registers, count)
            : PlanRegisters(flow, registers, request.most_registers, count);
    if (!plan) {
      twin.why_values_unchecked = "it has no spare registers at its block size";
      continue;
    }
    // As many of its blocks as possible must stay resident.
    if (twin.polls_memory) plan->spare = 0;
    ProbedCode probed =
        Instrument(target, instructions, flow, keep_conditions, section_sizes, *plan, passes);
    if (probed.counters.counters > kMostCounters) {
      twin.why_values_unchecked = "it is too large";
      continue;
    }
    LinkedTwin linked = LinkTwin(target, cubin, kernel, probed.code, source.Banks(), request);
    twin.cubin = std::move(linked.cubin);
    twin.constant_copies = std::move(linked.constant_copies);
    twin.registers = probed.code.registers;
    twin.counters = std::move(probed.counters);
    return twin;
  }
  throw Refusal(twin.why_values_unchecked);
}

}  // namespace fpprobe::sass
