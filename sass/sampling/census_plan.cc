#include "sass/sampling/census_plan.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "sass/analysis/equal_counts.h"
#include "sass/rewrite/relocator.h"

namespace fpprobe::sass {
namespace {

constexpr uint8_t kWordBits = 32;
// Outside loops a warp runs a block at most once for each of its lanes.
constexpr uint8_t kLaneCountBits = 6;

// The blocks that no thread can run twice.
std::vector<bool> FindStraightBlocks(std::span<const Instruction> instructions,
                                     const ControlFlow& flow) {
  std::vector<bool> straight;
  bool may_hide_loops = false;
  for (const Block& block : flow.blocks) {
    const Instruction& last = instructions[block.end - 1];
    straight.push_back(block.routine == 0 && !block.loop);
    may_hide_loops |= last.flow == Flow::kIndirectBranch ||
                      (last.flow == Flow::kCall && last.target && !block.callee);
  }
  for (uint32_t b = 0; may_hide_loops && b < flow.blocks.size(); ++b) {
    // Every cycle has a branch back over each of its blocks.
    for (const uint32_t successor : flow.blocks[b].successors) {
      if (successor <= b) std::fill(straight.begin() + successor, straight.begin() + b + 1, false);
    }
  }
  return straight;
}

class CensusPlanner {
 public:
  CensusPlanner(std::span<const Instruction> instructions, const ControlFlow& flow,
                uint32_t registers)
      : instructions_(instructions),
        flow_(flow),
        most_words_(log_page::kFirstCounter + registers),
        straight_(FindStraightBlocks(instructions, flow)) {}

  // Each block is counted by the one that `leaders` gives for it. Returns whether all are.
  bool Plan(std::vector<uint32_t> leaders, uint8_t straight_bits) {
    plan = {.blocks = std::vector<CensusPlan::BlockCount>(leaders.size())};
    straight_bits_ = straight_bits;
    last_straight_ = {};
    for (uint32_t b = 1; b < leaders.size(); ++b) {
      if (IsInCollective(instructions_, flow_.blocks[b])) leaders[b] = leaders[b - 1];
    }
    plan.counts_all = true;
    for (const uint32_t b : MostWorthFirst(leaders)) {
      plan.blocks[b].counter = CounterFor(b);
      plan.blocks[b].adds = plan.blocks[b].counter && plan.blocks[b].counter->bits != 0;
      plan.counts_all &= plan.blocks[b].counter.has_value();
    }
    for (uint32_t b = 0; b < leaders.size(); ++b) {
      plan.blocks[b].counter = plan.blocks[leaders[b]].counter;
    }
    return plan.counts_all;
  }

  CensusPlan plan;

 private:
  std::vector<uint32_t> MostWorthFirst(const std::vector<uint32_t>& leaders) const {
    constexpr double kTrips = 4;
    std::vector<double> worth(leaders.size());
    std::vector<uint32_t> order;
    for (uint32_t b = 0; b < leaders.size(); ++b) {
      const Block& block = flow_.blocks[b];
      if (!block.reachable) continue;
      if (leaders[b] == b) order.push_back(b);
      worth[leaders[b]] += (block.end - block.begin) *
                           (straight_[b] ? kWordBits / straight_bits_ : 1) *
                           std::pow(kTrips, block.loop ? flow_.loops[*block.loop].depth : 0);
    }
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t b) { return worth[b]; });
    return order;
  }

  std::optional<SampleMap::Counter> CounterFor(uint32_t b) {
    if (b == 0 && !flow_.blocks[b].loop) return SampleMap::Counter{};
    SampleMap::Counter& last = last_straight_;
    if (straight_[b] && last.bits != 0 && last.shift + 2 * last.bits <= kWordBits) {
      last.shift += last.bits;
      return last;
    }
    if (plan.words == most_words_) return std::nullopt;
    const SampleMap::Counter counter = {static_cast<uint8_t>(plan.words++), 0,
                                        straight_[b] ? straight_bits_ : kWordBits};
    if (straight_[b]) last = counter;
    return counter;
  }

  std::span<const Instruction> instructions_;
  const ControlFlow& flow_;
  const uint32_t most_words_;
  const std::vector<bool> straight_;
  uint8_t straight_bits_ = 0;
  SampleMap::Counter last_straight_;
};

}  // namespace

CensusPlan PlanCensus(std::span<const Instruction> instructions, const ControlFlow& flow,
                      uint32_t registers) {
  CensusPlanner planner(instructions, flow, registers);
  // What threads run equally often, warps do too if they come together again after each branch. In
  // a loop they do, and there every addition counts. Elsewhere it is only assumed for want of room.
  const std::vector<uint32_t> equal = FindEqualCounts(instructions, flow);
  std::vector<uint32_t> equal_in_loops(equal.size());
  for (uint32_t b = 0; b < equal.size(); ++b)
    equal_in_loops[b] = flow.blocks[b].loop ? equal[b] : b;
  if (!planner.Plan(equal_in_loops, kLaneCountBits) && !planner.Plan(equal, kLaneCountBits)) {
    planner.Plan(equal, 1);
  }
  return planner.plan;
}

}  // namespace fpprobe::sass
