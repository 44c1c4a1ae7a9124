#include "sass/sampling/sample_request.h"

#include <algorithm>

namespace fpprobe::sass {

SampledLaunch::SampledLaunch(const SampleMap& map, uint32_t blocks, uint32_t warps_per_block,
                             SampleDose dose, uint64_t launch_number)
    : block_warps(warps_per_block) {
  // Some seconds.
  constexpr uint32_t kNever = 1U << 30;
  request = {.blocks = blocks,
             .period = std::max(dose.period.value_or(0), map.most_ticks),
             .delay = dose.period ? 0 : kNever,
             .page_bytes = dose.period ? map.PageBytes() : log_page::kCensusBytes};
  const uint64_t all = uint64_t{blocks} * block_warps;
  const auto draw = static_cast<uint32_t>(launch_number * kGoldenFraction);
  if (all <= dose.warps) {
    // With a seed that is at least the highest number, every warp's page is its number.
    request.step = UINT32_MAX;
    request.seed = static_cast<uint32_t>(all + draw % (UINT32_MAX - all));
  } else {
    request.step = static_cast<uint32_t>((uint64_t{dose.warps} << 32) / all);
    request.seed = draw;
  }
  pages = static_cast<uint32_t>(((all - 1) * request.step + request.seed) >> 32) + 1;
  // A warp that outlasts the delay takes snapshots after all, and they must stay within the log.
  log_bytes = size_t{pages - 1} * request.page_bytes + map.PageBytes();
}

std::vector<FollowedWarp> SampledLaunch::Followed() const {
  std::vector<FollowedWarp> followed;
  for (uint32_t page = request.seed < request.step ? 0 : 1; page < pages; ++page) {
    const uint64_t number =
        ((uint64_t{page} << 32) + request.step - 1 - request.seed) / request.step;
    const uint32_t phase = page * kGoldenFraction + request.seed;
    followed.push_back(
        {page, static_cast<uint32_t>(number / request.blocks),
         static_cast<uint32_t>(uint64_t{phase} * request.period >> 32) + request.delay + 1});
  }
  return followed;
}

}  // namespace fpprobe::sass
