#include "sass/sampling/sample_request.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fpprobe::sass {
namespace {

uint64_t FirstWarpOn(uint32_t page, uint32_t step, uint32_t seed) {
  return ((uint64_t{page} << 32) + step - 1 - seed) / step;
}

// Multiply a chosen warp's sum, which is under the step, by the warps of a block. Its place then
// adds `place * all * step`. The step was rounded down from a multiple of 2^32 / all, so each place
// only takes a little off, and what remains depends on the block alone.
void SetBlockTest(SampleRequest& request, uint32_t block_warps) {
  const uint32_t lost_per_place = 0U - request.blocks * block_warps * request.wide_step;
  const uint64_t bound =
      uint64_t{block_warps} * request.wide_step + uint64_t{block_warps - 1} * lost_per_place;
  if (bound > UINT32_MAX) return;
  request.block_step = block_warps * request.wide_step;
  request.block_seed = block_warps * request.wide_seed;
  request.block_bound = bound;
}

}  // namespace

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
  // With fewer, some place in a block could be left without a followed warp.
  constexpr uint32_t kFewestBlocksToTime = 8;
  constexpr uint32_t kChosenWarps = 240;
  const bool timed = dose.timed && blocks >= kFewestBlocksToTime;
  const uint64_t followed = timed ? std::min<uint64_t>(dose.warps, all / 2) : dose.warps;
  // With a seed that is at least the highest number, every warp's page is its number.
  const auto seed_for_all = static_cast<uint32_t>(all + draw % (UINT32_MAX - all));
  request.step = all <= followed ? UINT32_MAX : static_cast<uint32_t>((followed << 32) / all);
  request.seed = all <= followed ? seed_for_all : draw;
  // What has just passed a multiple of 2^32 still has when it is multiplied.
  const uint64_t factor = timed ? std::max<uint64_t>(kChosenWarps / followed + 1, 2) : 1;
  const bool takes_all = timed && factor * request.step >= UINT32_MAX;
  request.wide_step = takes_all ? UINT32_MAX : factor * request.step;
  request.wide_seed = takes_all ? seed_for_all : factor * request.seed;
  SetBlockTest(request, block_warps);

  const auto pages_for = [&](uint32_t step, uint32_t seed) {
    return static_cast<uint32_t>(((all - 1) * step + seed) >> 32) + 1;
  };
  pages = pages_for(request.step, request.seed);
  // A warp that outlasts the delay takes snapshots after all, and they must stay within the log.
  request.timed_offset = size_t{pages - 1} * request.page_bytes + map.PageBytes();
  const size_t timed_pages = timed ? pages_for(request.wide_step, request.wide_seed) : 0;
  log_bytes = request.timed_offset + timed_pages * timed_page::kBytes;
}

void SampledLaunch::PassEveryBlock() {
  request.block_step = request.block_seed = 0;
  request.block_bound = 1;
}

double SampledLaunch::CandidateShare() const {
  return request.block_step == 0 ? 1 : std::ldexp(request.block_bound, -32);
}

std::vector<uint32_t> SampledLaunch::TimedPages() const {
  const auto [step, seed] = std::pair(request.wide_step, request.wide_seed);
  const size_t all = (log_bytes - request.timed_offset) / timed_page::kBytes;
  std::vector<uint32_t> timed;
  for (uint32_t page = seed < step ? 0 : 1; page < all; ++page) {
    const auto number = static_cast<uint32_t>(FirstWarpOn(page, step, seed));
    if (number * request.step + request.seed >= request.step) timed.push_back(page);
  }
  return timed;
}

std::vector<FollowedWarp> SampledLaunch::Followed() const {
  std::vector<FollowedWarp> followed;
  for (uint32_t page = request.seed < request.step ? 0 : 1; page < pages; ++page) {
    const uint64_t number = FirstWarpOn(page, request.step, request.seed);
    const uint32_t phase = page * kGoldenFraction + request.seed;
    followed.push_back(
        {page, static_cast<uint32_t>(number / request.blocks),
         static_cast<uint32_t>(uint64_t{phase} * request.period >> 32) + request.delay + 1});
  }
  return followed;
}

}  // namespace fpprobe::sass
