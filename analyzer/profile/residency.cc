#include "analyzer/profile/residency.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fpprobe::analyzer {

sass::BlockDemand DemandOf(const Kernel& kernel, const Shape& shape) {
  return {shape.BlockThreads(), kernel.registers.value_or(0), shape.shared_bytes, kernel.barriers,
          shape.carveout_percent};
}

std::optional<Residency> ResidencyOf(const Kernel& kernel, const Shape& shape, const Gpu& gpu) {
  if (!kernel.registers || gpu.sm_count == 0) return std::nullopt;
  const sass::BlockDemand demand = DemandOf(kernel, shape);
  const std::optional<sass::Occupancy> occupancy = sass::ComputeOccupancy(gpu.limits, demand);
  if (!occupancy || occupancy->blocks == 0) return std::nullopt;
  const double blocks_per_sm = std::ceil(shape.Blocks() / gpu.sm_count);
  return Residency{
      .occupancy = *occupancy,
      .next_step = sass::NextOccupancyStep(gpu.limits, demand),
      .busy_sms = std::min<double>(shape.Blocks(), gpu.sm_count),
      .warps_per_sm = occupancy->warps * std::min(1.0, blocks_per_sm / occupancy->blocks),
      .waves = std::ceil(blocks_per_sm / occupancy->blocks)};
}

double LaneFill(const Shape& shape) {
  const double warps = shape.BlockThreads() / kWarpLanes;
  return warps / std::ceil(warps);
}

const char* NameOf(sass::OccupancyLimiter limiter) {
  static constexpr std::array kNames = {"warps", "blocks", "registers", "shared-memory",
                                        "barriers"};
  return kNames[static_cast<size_t>(limiter)];
}

}  // namespace fpprobe::analyzer
