// What the numbers from cuptiGetVersion mean, and which of them fpprobe can read.
#pragma once

#include <cstdint>
#include <string>

namespace fpprobe::inject {

// CUPTI always fills its newest record layouts, so a version may be read only once
// scripts/check-cupti has held its headers against this code. That script reads these two lines.
inline constexpr uint32_t kOldestCuptiRelease = 12000;
inline constexpr uint32_t kNewestCuptiRelease = 13020;

// The CUDA release that a CUPTI came with, as the driver counts: 12060 is 12.6. CUPTI gives 12.0
// and 12.1 one number. 11.8 has that too, so a caller must rule it out some other way.
constexpr uint32_t ReleaseOfCupti(uint32_t version) {
  // From 13.0 on: major * 10000 + minor * 100 + patch.
  if (version >= 130000) return version / 10000 * 1000 + version / 100 % 100 * 10;
  if (version < 18) return 11000;
  if (version < 20) return 12000;
  return version < 27 ? 12000 + (version - 18) * 10 : 12090;
}

inline std::string ReleaseName(uint32_t release) {
  return std::to_string(release / 1000) + "." + std::to_string(release % 1000 / 10);
}

inline std::string CuptiName(uint32_t version) {
  const uint32_t release = ReleaseOfCupti(version);
  if (release < 12000) return "11 or older";
  return release == 12000 ? "12.0 or 12.1" : ReleaseName(release);
}

}  // namespace fpprobe::inject
