#include "analyzer/profile/wait_points.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "analyzer/profile/program.h"
#include "analyzer/profile/rates.h"
#include "sass/isa/traits.h"

namespace fpprobe::analyzer {
namespace {

using sass::Coherence;
using sass::Opcode;

bool LoadsFromAfar(const sass::Instruction& instruction) {
  return LeavesTheSm(instruction) && (instruction.access == sass::MemoryAccess::kLoad ||
                                      instruction.access == sass::MemoryAccess::kCopy);
}

bool ShunsL1(sass::Caching caching) {
  using enum sass::Eviction;
  return caching.coherence == Coherence::kGpu || caching.eviction == kFirst ||
         caching.eviction == kLastUse || caching.eviction == kNoAllocate;
}

void CountConstantLoad(const sass::Instruction& instruction, const InstructionCounts& ran,
                       WaitPoints& points) {
  points.constant_loads += ran.warps;
  points.constant_bytes += ran.warps * instruction.access_bytes;
  if (!sass::IsIndexedConstantLoad(instruction)) return;
  points.indexed_constant_loads += ran.warps;
  if (ran.measured_requests > 0) points.measured_constant_loads += ran.warps;
  points.constant_addresses += ran.warps * AddressesPerLoad(ran);
}

void CountPoint(const Program& program, size_t index, const InstructionCounts& ran,
                WaitPoints& points) {
  const sass::Instruction& instruction = program.instructions[index];
  const auto add = [&](double& count, Wait wait) {
    count += ran.warps;
    points.lines.Of(wait)[program.lines[index]] += ran.warps;
    points.in_loops.Of(wait) |= program.in_loop[index];
  };
  if (instruction.Is(Opcode::kBar, Opcode::kUcgabarWait)) add(points.barriers, Wait::kBarrier);
  constexpr double kShufflesPerReduction = 5;
  if (instruction.Is(Opcode::kShfl)) points.shuffles += ran.warps;
  if (instruction.Is(Opcode::kRedux)) points.shuffles += kShufflesPerReduction * ran.warps;
  if (const std::optional<Coherence> scope = sass::FenceScopeOf(instruction)) {
    add(scope == Coherence::kSystem ? points.system_fences
        : scope == Coherence::kGpu  ? points.gpu_fences
                                    : points.block_fences,
        Wait::kFence);
  }
  if (instruction.Is(Opcode::kCctl) || instruction.caching.coherence == Coherence::kSystem) {
    add(points.ordered_accesses, Wait::kFence);
  }
  if (instruction.space == sass::MemorySpace::kConstant)
    CountConstantLoad(instruction, ran, points);
  if (!LoadsFromAfar(instruction)) return;
  points.loads += ran.warps;
  if (instruction.access == sass::MemoryAccess::kCopy) points.copies += ran.warps;
  if (ShunsL1(instruction.caching)) points.uncached_loads += ran.warps;
}

// Measures the work between two instructions, round their loop if need be.
class CoverMeter {
 public:
  CoverMeter(const Program& program, const std::vector<InstructionCounts>& counts,
             const std::vector<Demand>& demands)
      : program_(program), counts_(counts), cycles_before_(program.size() + 1) {
    for (size_t i = 0; i < program.size(); ++i) {
      const double cycles = std::max(demands[i].BusiestUnit(), demands[i][Resource::kLatency]);
      cycles_before_[i + 1] = cycles_before_[i] + counts[i].warps * cycles;
      if (program.instructions[i].access == sass::MemoryAccess::kCopy) copies_.push_back(i);
    }
  }

  void Measure(WaitPoints& points) const {
    std::vector<uint32_t> waits;
    for (const sass::Stall& stall : program_.stalls) {
      if (IsForLoads(stall)) waits.push_back(PlaceOf(stall));
    }
    std::ranges::sort(waits);
    for (const sass::Stall& stall : program_.stalls) {
      const uint32_t at = PlaceOf(stall);
      const double warps = counts_[at].warps;
      if (!IsForLoads(stall) || warps == 0) continue;
      const double cover = Since(stall.wait == Wait::kCopy ? copies_ : stall.awaited,
                                 stall.before_loop ? at + 1 : at, at);
      // Loads that were under way at an earlier wait have had that time too.
      if (!std::isfinite(cover) || cover > Since(waits, at, at)) continue;
      points.load_waits += warps;
      points.in_loops.Of(stall.wait) |= program_.in_loop[at];
      points.cover_cycles += warps * std::min(cover, kDramLatency);
      points.lines.Of(stall.wait)[program_.lines[stall.awaited.back()]] += warps;
      if (const auto counted = sass::CountedWaitOf(program_.instructions[stall.begin]);
          counted && stall.wait == Wait::kCopy) {
        points.counted_waits += warps;
        points.groups_left += warps * counted->left;
      }
    }
  }

 private:
  static uint32_t PlaceOf(const sass::Stall& stall) {
    return stall.before_loop.value_or(stall.begin);
  }
  static bool IsForLoads(const sass::Stall& stall) {
    return stall.wait == Wait::kMemory || stall.wait == Wait::kCopy;
  }

  // For each pass of `to`, from the latest of `starts`, which are in order. One at `after` or later
  // is of the trip before. Those that run far less often, as in a loop's prologue, don't count.
  // Infinite if there is none.
  double Since(const std::vector<uint32_t>& starts, uint32_t after, uint32_t to) const {
    constexpr size_t kMostSkipped = 64;
    const double passes = counts_[to].warps;
    const auto latest = [&](uint32_t begin, uint32_t end) -> std::optional<uint32_t> {
      auto at = std::ranges::lower_bound(starts, end);
      for (size_t n = 0; n < kMostSkipped && at != starts.begin(); ++n) {
        --at;
        if (*at < begin) break;
        if (counts_[*at].warps >= passes / 2) return *at;
      }
      return std::nullopt;
    };
    const std::optional<uint32_t> loop = program_.BlockOf(to).loop;
    const sass::ControlFlow& flow = program_.flow;
    const uint32_t begin = loop ? flow.blocks[flow.loops[*loop].blocks.front()].begin : 0;
    const uint32_t end = loop ? flow.blocks[flow.loops[*loop].blocks.back()].end : to;
    if (const auto from = latest(begin, after)) return Between(*from, to) / passes;
    if (const auto from = latest(after, end))
      return (Between(*from, end) + Between(begin, to)) / passes;
    return HUGE_VAL;
  }

  double Between(uint32_t from, uint32_t to) const {
    return cycles_before_[to] - cycles_before_[from];
  }

  const Program& program_;
  const std::vector<InstructionCounts>& counts_;
  std::vector<double> cycles_before_;
  std::vector<uint32_t> copies_;
};

}  // namespace

WaitPoints WaitPoints::Times(double factor) const {
  using P = WaitPoints;
  WaitPoints points = *this;
  for (double P::*count :
       {&P::barriers, &P::shuffles, &P::block_fences, &P::gpu_fences, &P::system_fences,
        &P::ordered_accesses, &P::uncached_loads, &P::constant_loads, &P::constant_bytes,
        &P::indexed_constant_loads, &P::measured_constant_loads, &P::constant_addresses, &P::loads,
        &P::copies, &P::counted_waits, &P::groups_left, &P::load_waits, &P::cover_cycles}) {
    points.*count *= factor;
  }
  return points;
}

double AddressesPerLoad(const InstructionCounts& ran) {
  return ran.measured_requests > 0 ? std::max(1.0, ran.measured_spread / ran.measured_requests) : 1;
}

WaitPoints FindWaitPoints(const Program& program, const std::vector<InstructionCounts>& counts,
                          const std::vector<Demand>& demands) {
  WaitPoints points;
  for (size_t i = 0; i < program.size(); ++i) {
    if (program.Reachable(i) && counts[i].threads > 0) {
      CountPoint(program, i, counts[i], points);
    }
  }
  CoverMeter(program, counts, demands).Measure(points);
  return points;
}

}  // namespace fpprobe::analyzer
