#include "sass/sampling/sampling_plan.h"

#include <algorithm>

#include "sass/isa/modifiers.h"
#include "sass/isa/traits.h"
#include "sass/rewrite/refusal.h"
#include "sass/rewrite/uniform_scratch.h"

namespace fpprobe::sass {
namespace {

// With fewer, too much would rest on snapshots alone.
constexpr size_t kFewestCounters = 2;

// What a warp waits in a block that has such an instruction, on the low side.
constexpr uint32_t kBranchCycles = 10;
constexpr uint32_t kScoreboardCycles = 20;
constexpr uint32_t kGlobalLoadCycles = 200;
// What the followed copy adds for an addition, and for a check whether a snapshot is due.
constexpr uint32_t kAdditionCycles = 2;
constexpr uint32_t kCheckCycles = 12;
constexpr uint32_t kBorrowingCycles = 36;

// Leaves in `state.census` all the registers that no other job needs.
WarpState FindWarpState(const Target& target, std::span<const Instruction> instructions) {
  auto [registers, predicates, borrowable] = FindUniformScratch(instructions, target.architecture);
  // The highest come first, since the driver's own functions use the lowest.
  std::ranges::reverse(registers);
  const auto pair = std::ranges::adjacent_find(
      registers, [](uint8_t high, uint8_t low) { return low % 2 == 0 && high == low + 1; });
  const bool borrows = predicates.empty();
  const size_t other_jobs = borrows ? 5 : 4;
  if (borrowable.empty() || pair == registers.end() ||
      registers.size() < other_jobs + log_page::kFirstCounter + kFewestCounters) {
    throw Refusal("it leaves too few uniform registers for a sampling twin");
  }
  const uint8_t page = pair[1];
  registers.erase(pair, pair + 2);
  return {.page = page,
          .saved_stack_pointer = registers[0],
          .temporary = registers[1],
          .census = {registers.begin() + (borrows ? 3 : 2), registers.end()},
          .due = (borrows ? borrowable : predicates).back(),
          .saved_due = borrows ? std::optional(registers[2]) : std::nullopt};
}

uint32_t BlockCycles(std::span<const Instruction> code) {
  const bool loads = std::ranges::any_of(code, [](const Instruction& instruction) {
    return instruction.destination.IsRegister() && (instruction.space == MemorySpace::kGlobal ||
                                                    instruction.space == MemorySpace::kTexture);
  });
  const bool waits = std::ranges::any_of(
      code, [](const Instruction& instruction) { return instruction.Schedule().waits_for.any(); });
  return StallCycles(code) + (code.back().flow != Flow::kNext ? kBranchCycles : 0) +
         (waits ? kScoreboardCycles : 0) + (loads ? kGlobalLoadCycles : 0);
}

// A kernel that doesn't ask for an axis is not launched along it.
uint32_t AxesRead(std::span<const Instruction> instructions, ops::SpecialRegister x) {
  uint32_t axes = 1;
  for (const Instruction& instruction : instructions) {
    if (!instruction.Is(Opcode::kS2r, Opcode::kS2ur)) continue;
    const uint64_t axis = instruction.word.Get(bits::kSpecialRegister) - static_cast<uint8_t>(x);
    if (axis < 3) axes = std::max<uint32_t>(axes, axis + 1);
  }
  return axes;
}

// The blocks of one loop but for those of its inner loops, or all those outside loops.
struct Region {
  SampleMap::Loop pass;
  uint32_t checks = 0;

  // The same for all its checks, since it is the check before that makes a snapshot due.
  uint32_t Ticks() const { return std::max(pass.cycles / std::max(checks, 1U) / kTickCycles, 1U); }
};

// An inner loop, but none that only waits, nor the short one that follows an unrolled loop.
bool MayBeHot(std::span<const Instruction> instructions, const ControlFlow& flow,
              std::span<const Region> regions, size_t index) {
  const Loop& loop = flow.loops[index];
  const auto waits = [&](uint32_t b) {
    return std::any_of(
        &instructions[flow.blocks[b].begin], instructions.data() + flow.blocks[b].end,
        [](const Instruction& step) { return step.Is(Opcode::kSyncs, Opcode::kNanosleep); });
  };
  if (!loop.innermost || std::ranges::any_of(loop.blocks, waits)) return false;
  for (size_t other = 0; other < flow.loops.size(); ++other) {
    if (flow.loops[other].parent == loop.parent &&
        regions[other].pass.instructions >= 2 * regions[index].pass.instructions) {
      return false;
    }
  }
  return true;
}

SampleMap::Loop PipelineOf(const ControlFlow& flow, std::span<const Region> regions) {
  constexpr uint32_t kLongestSpin = 16;
  SampleMap::Loop all;
  std::vector<bool> is_outer(flow.loops.size());
  // A loop comes after the one around it.
  for (size_t loop = flow.loops.size(); loop-- > 0;) {
    const SampleMap::Loop& pass = regions[loop].pass;
    if (!is_outer[loop] && pass.instructions <= kLongestSpin) continue;
    if (flow.loops[loop].parent) is_outer[*flow.loops[loop].parent] = true;
    if (is_outer[loop]) continue;
    all.instructions += pass.instructions;
    all.added_instructions += pass.added_instructions;
  }
  return all;
}

// The ticks that no counter explains are as good as a counter, if only one run lacks one. That
// spares the tightest loop an addition.
void SpareOneCounter(const ControlFlow& flow, std::span<const size_t> hot_loops,
                     std::span<Region> regions, SamplingPlan& plan) {
  if (!plan.census.counts_all || hot_loops.empty()) return;
  const size_t tightest = *std::ranges::min_element(
      hot_loops, {}, [&](size_t loop) { return regions[loop].pass.instructions; });
  Region& region = regions[tightest];
  if (flow.loops[tightest].blocks.size() != 1 || region.checks != 1) return;
  const uint32_t header = flow.loops[tightest].header;
  plan.census.blocks[header] = {};
  std::ranges::find(plan.map.runs, flow.blocks[header].begin * kInstructionBytes,
                    &SampleMap::Run::address)
      ->counter.reset();
  region.pass.added_instructions -= 1;
  region.pass.added_cycles -= kAdditionCycles;
}

}  // namespace

SamplingPlan PlanSampling(const Target& target, std::span<const Instruction> instructions,
                          const ControlFlow& flow,
                          std::span<const KeepConditions> keep_conditions) {
  SamplingPlan plan{.state = FindWarpState(target, instructions)};
  plan.census = PlanCensus(instructions, flow, plan.state.census.size() - log_page::kFirstCounter);
  plan.free_registers = plan.state.census;
  plan.state.census.resize(plan.census.words);
  SampleMap& map = plan.map;
  map.instructions = instructions.size();
  map.block_axes = AxesRead(instructions, ops::SpecialRegister::kThreadX);
  map.tested_axes = AxesRead(instructions, ops::SpecialRegister::kBlockX);
  // But benchmarks repeat their work along y.
  map.grid_axes = std::max(2U, map.tested_axes);
  map.has_mbarriers = std::ranges::count(instructions, Opcode::kSyncs, &Instruction::opcode) != 0;

  std::vector<Region> regions(flow.loops.size() + 1);
  const auto region_at = [&](uint32_t index) -> Region& {
    return regions[flow.blocks[flow.block_of[index]].loop.value_or(flow.loops.size())];
  };
  for (uint32_t b = 0; b < flow.blocks.size(); ++b) {
    const Block& block = flow.blocks[b];
    if (!block.reachable) continue;
    const auto [counter, adds] = plan.census.blocks[b];
    const bool heads_loop = block.loop && flow.loops[*block.loop].header == b;
    std::vector<SnapshotPlan> snapshots =
        PlanSnapshots(target, instructions, keep_conditions, block, !counter, heads_loop);
    const auto checks = static_cast<uint32_t>(snapshots.size());
    for (uint32_t i = 0; i < std::max(checks, 1U); ++i) {
      const uint32_t begin = i == 0 ? block.begin : snapshots[i].begin;
      const uint32_t end = i + 1 < checks ? snapshots[i + 1].begin : block.end;
      if (i < checks) snapshots[i].contents.run = map.runs.size();
      map.runs.push_back(
          {.address = begin * kInstructionBytes,
           .instructions = end - begin,
           .counter = counter,
           .assumes_convergence = counter && b != 0 && (!adds || counter->bits == 1)});
    }
    std::ranges::move(snapshots, std::back_inserter(plan.snapshots));

    Region& region = region_at(block.begin);
    region.checks += checks;
    region.pass.instructions += block.end - block.begin;
    region.pass.cycles += BlockCycles(instructions.subspan(block.begin, block.end - block.begin));
    const uint32_t additions = (adds ? 1 : 0) + checks;
    const uint32_t borrowings = plan.state.saved_due ? checks : 0;
    const uint32_t branches =
        checks - (heads_loop && borrowings == 0 && SnapshotAt(plan, block.begin) ? 1 : 0);
    region.pass.added_instructions += additions + branches + 2 * borrowings;
    region.pass.added_cycles +=
        additions * kAdditionCycles + branches * kCheckCycles + borrowings * kBorrowingCycles;
  }
  for (const SnapshotPlan& snapshot : plan.snapshots) {
    map.runs[snapshot.contents.run].ticks = region_at(snapshot.begin).Ticks();
    map.rows = std::max(map.rows, snapshot.rows);
    map.snapshots.push_back(snapshot.contents);
  }
  map.first_ticks = plan.state.saved_due ? 0 : regions.back().Ticks();
  for (const Region& region : regions) {
    if (region.checks != 0) map.most_ticks = std::max(map.most_ticks, region.Ticks());
  }
  map.most_ticks = std::max(map.most_ticks, map.first_ticks);
  for (const Loop& loop : flow.loops) {
    uint32_t length = 0;
    for (const uint32_t b : loop.blocks) length += flow.blocks[b].end - flow.blocks[b].begin;
    map.longest_loop = std::max(map.longest_loop, length);
  }
  if (map.has_mbarriers) map.pipeline = PipelineOf(flow, regions);
  std::vector<size_t>& hot_loops = plan.hot_loops;
  for (size_t loop = 0; loop < flow.loops.size(); ++loop) {
    if (MayBeHot(instructions, flow, regions, loop)) hot_loops.push_back(loop);
  }
  SpareOneCounter(flow, hot_loops, regions, plan);
  for (const size_t loop : hot_loops) map.hot_loops.push_back(regions[loop].pass);
  return plan;
}

std::optional<size_t> SnapshotAt(const SamplingPlan& plan, uint32_t index) {
  const auto found = std::ranges::lower_bound(plan.snapshots, index, {}, &SnapshotPlan::begin);
  if (found == plan.snapshots.end() || found->begin != index) return std::nullopt;
  return found - plan.snapshots.begin();
}

bool DoesCheckOfTarget(const SamplingPlan& plan, std::span<const Instruction> instructions,
                       uint32_t branch) {
  const Instruction& instruction = instructions[branch];
  return !plan.state.saved_due && IsPlainBranch(instruction) && *instruction.target >= 0 &&
         *instruction.target < int64_t{branch} * kInstructionBytes &&
         SnapshotAt(plan, *instruction.target / kInstructionBytes);
}

}  // namespace fpprobe::sass
