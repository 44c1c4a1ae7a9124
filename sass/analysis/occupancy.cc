// The allocation units are those of NVIDIA's occupancy calculator, to which a test holds them.
#include "sass/analysis/occupancy.h"

#include <algorithm>
#include <array>
#include <limits>

#include "sass/isa/architecture.h"
#include "sass/isa/hardware.h"

namespace fpprobe::sass {
namespace {

constexpr uint64_t kUnlimited = std::numeric_limits<uint32_t>::max();

uint64_t RoundUpTo(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

uint64_t WarpsOf(const BlockDemand& demand) {
  return RoundUpTo(demand.threads, kWarpLanes) / kWarpLanes;
}

uint64_t SharedUnit(const MultiprocessorLimits& limits) {
  return ArchitectureOf(limits.compute_capability).shared_unit_bytes;
}

// Each of a multiprocessor's schedulers has an equal share of the registers.
uint64_t BlocksByRegisters(const MultiprocessorLimits& limits, const BlockDemand& demand) {
  if (demand.registers_per_thread == 0) return kUnlimited;
  const uint64_t per_warp = RoundUpTo(demand.registers_per_thread, kRegisterUnit) * kWarpLanes;
  return limits.registers / kSchedulersPerSm / per_warp * kSchedulersPerSm / WarpsOf(demand);
}

// The least split of L1 and shared memory that gives `bytes` of the latter.
uint64_t CarveoutFor(const MultiprocessorLimits& limits, uint64_t bytes) {
  static constexpr std::array<uint64_t, 10> kSizesKib = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228};
  bytes = std::max<uint64_t>(bytes, ArchitectureOf(limits.compute_capability).least_carveout_bytes);
  for (const uint64_t kib : kSizesKib) {
    if (kib << 10 >= bytes) return std::min<uint64_t>(kib << 10, limits.shared_bytes);
  }
  return limits.shared_bytes;
}

uint64_t BlocksBySharedMemory(const MultiprocessorLimits& limits, const BlockDemand& demand) {
  const uint64_t per_block = RoundUpTo(
      uint64_t{demand.shared_bytes} + limits.reserved_shared_bytes_per_block, SharedUnit(limits));
  if (per_block == 0) return kUnlimited;
  const uint64_t wanted =
      uint64_t{limits.shared_bytes} * demand.carveout_percent.value_or(100) / 100;
  return CarveoutFor(limits, std::max(wanted, per_block)) / per_block;
}

uint64_t BlocksByBarriers(const MultiprocessorLimits& limits, const BlockDemand& demand) {
  if (!ArchitectureOf(limits.compute_capability).pools_barriers || demand.barriers == 0)
    return kUnlimited;
  const uint64_t per_block_slot = limits.max_blocks >= 32 ? 2 : 1;
  return limits.max_blocks * per_block_slot / demand.barriers;
}

}  // namespace

std::optional<Occupancy> ComputeOccupancy(const MultiprocessorLimits& limits,
                                          const BlockDemand& demand) {
  const uint64_t max_warps = limits.max_threads / kWarpLanes;
  if (max_warps == 0 || limits.max_blocks == 0 || limits.registers == 0 ||
      limits.shared_bytes == 0 || demand.threads == 0) {
    return std::nullopt;
  }
  // In the order of OccupancyLimiter.
  const std::array<uint64_t, 5> blocks = {
      max_warps / WarpsOf(demand), limits.max_blocks, BlocksByRegisters(limits, demand),
      BlocksBySharedMemory(limits, demand), BlocksByBarriers(limits, demand)};
  const auto* least = std::ranges::min_element(blocks);
  const uint64_t warps = *least * WarpsOf(demand);
  return Occupancy{.blocks = static_cast<uint32_t>(*least),
                   .warps = static_cast<uint32_t>(warps),
                   .fraction = static_cast<double>(warps) / static_cast<double>(max_warps),
                   .limiter = static_cast<OccupancyLimiter>(least - blocks.data())};
}

uint32_t MostRegistersFor(uint32_t threads_per_block) {
  // The same on every supported architecture.
  constexpr MultiprocessorLimits kLimits = {.registers = 64 << 10};
  BlockDemand demand = {.threads = std::max(threads_per_block, 1U),
                        .registers_per_thread = kMostRegisters};
  while (BlocksByRegisters(kLimits, demand) == 0) {
    demand.registers_per_thread = (demand.registers_per_thread - 1) / kRegisterUnit * kRegisterUnit;
  }
  return demand.registers_per_thread;
}

std::optional<OccupancyStep> NextOccupancyStep(const MultiprocessorLimits& limits,
                                               const BlockDemand& demand) {
  const std::optional<Occupancy> now = ComputeOccupancy(limits, demand);
  if (!now) return std::nullopt;
  BlockDemand less = demand;
  // Takes `amount` down to the highest value at which `blocks_by` lets one more block in.
  const auto shrink = [&](uint32_t& amount, auto blocks_by) {
    uint32_t fits = 0;
    for (uint64_t too_much = uint64_t{amount} + 1; too_much - fits > 1;) {
      amount = static_cast<uint32_t>((fits + too_much) / 2);
      if (blocks_by(limits, less) > now->blocks) {
        fits = amount;
      } else {
        too_much = amount;
      }
    }
    amount = fits;
  };
  shrink(less.registers_per_thread, BlocksByRegisters);
  shrink(less.shared_bytes, BlocksBySharedMemory);
  const std::optional<Occupancy> next = ComputeOccupancy(limits, less);
  const bool no_registers_left = less.registers_per_thread == 0 && demand.registers_per_thread != 0;
  if (!next || next->blocks <= now->blocks || no_registers_left) return std::nullopt;
  return OccupancyStep{less.registers_per_thread, less.shared_bytes, *next};
}

}  // namespace fpprobe::sass
