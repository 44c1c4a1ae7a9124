#include "sass/sampling/sample_request.h"

namespace fpprobe::sass {

SampledLaunch::SampledLaunch(uint32_t blocks, uint32_t warps_per_block, uint32_t warps,
                             uint32_t period, uint64_t launch_number)
    : request{.blocks = blocks, .period = period}, block_warps(warps_per_block) {
  const uint64_t all = uint64_t{blocks} * block_warps;
  const auto draw = static_cast<uint32_t>(launch_number * kGoldenFraction);
  if (all <= warps) {
    // With a seed that is at least the highest number, every warp's page is its number.
    request.step = UINT32_MAX;
    request.seed = static_cast<uint32_t>(all + draw % (UINT32_MAX - all));
  } else {
    request.step = static_cast<uint32_t>((uint64_t{warps} << 32) / all);
    request.seed = draw;
  }
}

uint32_t SampledLaunch::Pages() const {
  const uint64_t last = uint64_t{request.blocks} * block_warps - 1;
  return static_cast<uint32_t>((last * request.step + request.seed) >> 32) + 1;
}

std::vector<FollowedWarp> SampledLaunch::Followed() const {
  std::vector<FollowedWarp> followed;
  for (uint32_t page = request.seed < request.step ? 0 : 1; page < Pages(); ++page) {
    const uint64_t number =
        ((uint64_t{page} << 32) + request.step - 1 - request.seed) / request.step;
    const uint32_t phase = page * kGoldenFraction + request.seed;
    followed.push_back({page, static_cast<uint32_t>(number / request.blocks),
                        static_cast<uint32_t>(uint64_t{phase} * request.period >> 32) + 1});
  }
  return followed;
}

}  // namespace fpprobe::sass
