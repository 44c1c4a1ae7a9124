#include "sass/sampling/timing_plan.h"

#include <algorithm>
#include <bitset>
#include <functional>
#include <utility>

#include "sass/rewrite/relocator.h"
#include "sass/rewrite/stack_pointer.h"

namespace fpprobe::sass {
namespace {

// What the readings around a span add. Most of their latency passes during the wait and the
// instructions after it, unless a block ends there.
constexpr uint32_t kSpanInstructions = 7;
constexpr uint32_t kSpanCycles = 20;
constexpr uint32_t kBlockEndSpanCycles = 36;
constexpr uint32_t kBlockingCycles = 12;  // Until a barrier or a fence has taken hold.
constexpr uint32_t kLapCycles = 28;
// What any wait takes: a hit in L1, or a barrier that all reach at once.
constexpr uint32_t kShortestWaitCycles = 30;
// Readings may add one part in so many to a loop before they are thinned out.
constexpr uint32_t kThinning = 10;
// Stalls that are further apart have too much arithmetic between them to be timed as one.
constexpr uint32_t kLeastGapCycles = 16;
constexpr uint32_t kMostGapCycles = 128;

// Registers are handed out in eights, so there is mostly one to spare.
void FindClockRegister(const TwinSource& source, TimingPlan& plan) {
  const std::span<const Instruction> code = source.instructions;
  plan.registers = std::max(source.registers, kRegisterUnit);
  if (plan.registers % kRegisterUnit != 0 && plan.registers < kMostRegisters &&
      std::ranges::count(code, Opcode::kUsetmaxreg, &Instruction::opcode) == 0) {
    plan.clock = plan.registers++ - kReservedRegisters;
  } else if (source.code.external_functions.empty() &&
             std::ranges::count_if(code, MayUseStackPointer) == 1) {
    plan.clock = kStackPointer;
  }
}

class TimingPlanner {
 public:
  TimingPlanner(const TwinSource& source, SamplingPlan& sampling)
      : instructions_(source.instructions),
        flow_(source.flow),
        sampling_(sampling),
        passes_(flow_.loops.size() + 1),
        loop_sum_(flow_.loops.size()) {
    const WarpState& free = sampling.state;
    plan = {.state = {.page = free.page, .census = sampling.free_registers},
            .span_began = free.saved_stack_pointer,
            .lap_began = free.temporary};
    FindClockRegister(source, plan);
  }

  void Plan() {
    const size_t room = plan.state.census.size() - timed_page::kFirstSum;
    std::vector<Stall> stalls = FindStalls(instructions_, flow_);
    std::erase_if(stalls, [&](const Stall& stall) { return !CanTime(stall); });
    std::bitset<kWaitCount> kinds(1);
    for (const Stall& stall : stalls) kinds.set(static_cast<size_t>(stall.wait));
    if (kinds.count() > room) plan.clock.reset();
    if (plan.clock) MoveOutOfLoops(stalls);
    MeasurePasses(stalls);
    if (plan.clock) {
      JoinStalls(stalls);
      ShareSums(room - kinds.count());
    }
    plan.state.census.resize(timed_page::kFirstSum + map().sums.size());
    FindLapEnds();
    for (const size_t loop : sampling_.hot_loops) map().timed_loops.push_back(passes_[loop]);
  }

  TimingPlan plan;

 private:
  SampleMap& map() { return sampling_.map; }
  const Block& BlockAt(uint32_t index) const { return flow_.blocks[flow_.block_of[index]]; }
  size_t RegionAt(uint32_t index) const { return BlockAt(index).loop.value_or(flow_.loops.size()); }
  uint32_t CyclesOf(uint32_t begin, uint32_t end) const {
    return StallCycles(instructions_.subspan(begin, end - begin));
  }
  bool CanAddBefore(uint32_t index) const {
    return index < instructions_.size() && !MustLeadBlock(instructions_[index]) &&
           !IsInCollective(instructions_, BlockAt(index));
  }
  bool CanTime(const Stall& stall) const {
    return CanAddBefore(stall.begin) && CanAddBefore(stall.end) &&
           (stall.end == stall.begin || !IsInCollective(instructions_, BlockAt(stall.end - 1)));
  }
  uint32_t AddedCycles(const Stall& span) const {
    return (span.end == BlockAt(span.begin).end ? kBlockEndSpanCycles : kSpanCycles) +
           (span.scoreboards == 0 ? kBlockingCycles : 0);
  }

  // Readings in every trip would slow a loop down for a wait in its first.
  void MoveOutOfLoops(std::vector<Stall>& stalls) {
    for (const Stall& stall : stalls) {
      if (!stall.before_loop) continue;
      const uint32_t at = *stall.before_loop;
      if (!CanAddBefore(at) || !CanAddBefore(at + 1)) continue;
      Stall& moved =
          plan.entry_spans.try_emplace(at, Stall{stall.wait, at, at}).first->second.stall;
      if (moved.wait != stall.wait) continue;
      moved.scoreboards |= stall.scoreboards;
      std::ranges::copy(stall.awaited, std::back_inserter(moved.awaited));
    }
    std::erase_if(stalls, [](const Stall& stall) { return stall.before_loop.has_value(); });
  }

  void MeasurePasses(const std::vector<Stall>& stalls) {
    constexpr uint32_t kBlockEndCycles = 10;
    for (const Block& block : flow_.blocks) {
      if (!block.reachable) continue;
      SampleMap::Loop& pass = passes_[RegionAt(block.begin)];
      pass.instructions += block.end - block.begin;
      pass.cycles += CyclesOf(block.begin, block.end) + kBlockEndCycles;
      pass.has_asserts |= CallsDriver(instructions_[block.end - 1]);
    }
    for (size_t i = 0; i < stalls.size(); ++i) {
      const bool follows = i != 0 && stalls[i - 1].wait == stalls[i].wait &&
                           &BlockAt(stalls[i - 1].begin) == &BlockAt(stalls[i].begin);
      if (!follows) passes_[RegionAt(stalls[i].begin)].cycles += kShortestWaitCycles;
    }
  }

  std::vector<Stall> Joined(std::span<const Stall> stalls, uint32_t gap) const {
    std::vector<Stall> spans;
    for (const Stall& stall : stalls) {
      Stall* last = spans.empty() ? nullptr : &spans.back();
      if (last == nullptr || last->wait != stall.wait ||
          &BlockAt(last->begin) != &BlockAt(stall.begin) ||
          CyclesOf(last->end, stall.begin) > gap) {
        spans.push_back(stall);
        continue;
      }
      last->end = stall.end;
      last->scoreboards = stall.scoreboards;
      std::ranges::copy(stall.awaited, std::back_inserter(last->awaited));
    }
    return spans;
  }

  void JoinStalls(const std::vector<Stall>& stalls) {
    std::vector<std::vector<Stall>> by_region(passes_.size());
    for (const Stall& stall : stalls) by_region[RegionAt(stall.begin)].push_back(stall);
    for (size_t region = 0; region < passes_.size(); ++region) {
      SampleMap::Loop& pass = passes_[region];
      std::vector<Stall> spans;
      for (uint32_t gap = kLeastGapCycles; gap <= kMostGapCycles; gap *= 2) {
        spans = Joined(by_region[region], gap);
        pass.added_cycles = 0;
        for (const Stall& span : spans) pass.added_cycles += AddedCycles(span);
        if (pass.added_cycles * kThinning <= pass.cycles) break;
      }
      pass.added_instructions = kSpanInstructions * spans.size();
      for (Stall& span : spans) plan.spans.push_back({std::move(span)});
    }
    std::ranges::stable_sort(plan.spans, {},
                             [](const TimingPlan::Span& span) { return span.stall.begin; });
  }

  uint8_t NewSum(Wait wait) {
    map().sums.push_back({wait});
    return map().sums.size() - 1;
  }

  // The most deeply nested get sums of their own. The other spans share one for each kind.
  void ShareSums(size_t spare) {
    NewSum(Wait::kRunning);
    std::vector<TimingPlan::Span*> order;
    order.reserve(plan.spans.size() + plan.entry_spans.size());
    for (TimingPlan::Span& span : plan.spans) order.push_back(&span);
    for (auto& [at, span] : plan.entry_spans) order.push_back(&span);
    std::ranges::stable_sort(order, std::greater(), [&](const TimingPlan::Span* span) {
      const std::optional<uint32_t> loop = BlockAt(span->stall.begin).loop;
      return loop ? flow_.loops[*loop].depth : 0;
    });
    size_t for_loops = std::min(flow_.loops.size(), spare / 3);
    spare -= for_loops;
    std::map<Wait, uint8_t> shared;
    for (TimingPlan::Span* span : order) {
      const Stall& stall = span->stall;
      if (spare != 0) {
        --spare;
        span->sum = NewSum(stall.wait);
      } else {
        if (!shared.contains(stall.wait)) shared[stall.wait] = NewSum(stall.wait);
        span->sum = shared[stall.wait];
      }
      SampleMap::Span mapped = {.address = stall.begin * kInstructionBytes,
                                .cycles = CyclesOf(stall.begin, stall.end)};
      for (const uint32_t i : stall.awaited) mapped.awaited.push_back(i * kInstructionBytes);
      map().sums[span->sum].spans.push_back(std::move(mapped));
    }
    for_loops += spare;
    for (size_t i = 0; i < flow_.loops.size(); ++i) {
      const std::optional<uint32_t> parent = flow_.loops[i].parent;
      const bool is_cheap =
          !parent || 2 * kLapCycles * kThinning <= passes_[*parent].cycles + passes_[i].cycles;
      const bool has_own = is_cheap && for_loops != 0;
      for_loops -= has_own ? 1 : 0;
      loop_sum_[i] = has_own ? NewSum(Wait::kRunning) : parent ? loop_sum_[*parent] : 0;
    }
  }

  // A lap ends where control passes between blocks of different sums, in the outer one.
  void FindLapEnds() {
    for (const Block& block : flow_.blocks)
      plan.running_sum.push_back(block.loop ? loop_sum_[*block.loop] : 0);
    for (size_t b = 0; b < flow_.blocks.size(); ++b) {
      const Block& block = flow_.blocks[b];
      for (const uint32_t next : block.successors) {
        if (plan.running_sum[next] == plan.running_sum[b]) continue;
        const Block& to = flow_.blocks[next];
        const bool enters = to.loop && flow_.loops[*to.loop].header == next &&
                            !std::ranges::binary_search(flow_.loops[*to.loop].blocks, b);
        const uint32_t at = enters ? block.end - 1 : to.begin;
        if (CanAddBefore(at) && !IsWithinSpan(at)) plan.lap_ends.emplace(at, plan.running_sum[b]);
      }
    }
    for (SampleMap::Run& run : map().runs) {
      const uint32_t first = run.address / kInstructionBytes;
      run.sum = plan.running_sum[flow_.block_of[first]];
      run.cycles = CyclesOf(first, first + run.instructions);
    }
  }

  bool IsWithinSpan(uint32_t index) const {
    const auto after = std::ranges::lower_bound(
        plan.spans, index, {}, [](const TimingPlan::Span& span) { return span.stall.begin; });
    return after != plan.spans.begin() && index <= std::prev(after)->stall.end &&
           &BlockAt(index) == &BlockAt(std::prev(after)->stall.begin);
  }

  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  SamplingPlan& sampling_;
  std::vector<SampleMap::Loop> passes_;  // For each loop's own blocks, and last for the rest.
  std::vector<uint8_t> loop_sum_;
};

}  // namespace

TimingPlan PlanTiming(const TwinSource& source, SamplingPlan& sampling) {
  TimingPlanner planner(source, sampling);
  planner.Plan();
  return std::move(planner.plan);
}

}  // namespace fpprobe::sass
