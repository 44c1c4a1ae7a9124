// Whether a launch is known to be long enough to hide a sampling twin, and how much the twin may
// sample. It decides from what it is told: it calls no driver, reads no clock and takes no lock.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inject/cuda/launch_call.h"
#include "inject/probe/schedule.h"
#include "inject/probe/twin_cost.h"
#include "sass/sampling/sample_request.h"

namespace fpprobe::inject {

inline constexpr const char* kTooShort =
    "its launches were not seen to be long enough to hide a sampling twin's cost";

// How long to watch the first launch of a shape, to learn whether it takes its ShortestNs.
uint64_t WatchNs(const SampleFacts& launch);
uint64_t WatchNsToSee(uint64_t needed_ns);

struct LengthEvidence {
  std::optional<uint64_t> known_ns;  // The least of CUPTI's times.
  Watched watched;
  bool stream_is_busy = false;
  uint64_t launches_in_row = 0;  // The thread's, since it last waited and before this one.
  bool was_sampled = false;      // Any launch of the kernel.
};
// What the launch will take at least, by the watch alone, and as far as is known.
uint64_t SeenNs(const LengthEvidence& evidence);
uint64_t LeastNs(const LaunchShape& shape, const LengthEvidence& evidence);
// Whether that is long enough for all of the twin's costs.
bool HidesTwin(const SampleFacts& launch, LengthEvidence evidence);
// The same for the cheapest of twins.
bool MayHideTwin(const LaunchShape& shape, const LengthEvidence& evidence);
// For a graph node that has yet to be timed. The whole graph's time will decide.
uint64_t GuessNodeNs(const SampleFacts& launch, bool is_one_of_few);

// The samples that the launch can bear, the fullest first. The log may lack room for that.
std::vector<sass::SampledLaunch> ChooseSamples(const SampleFacts& launch, uint64_t least_ns,
                                               uint64_t number, uint64_t earlier_samples);
// As many snapshots as there can be, whatever they cost.
std::vector<sass::SampledLaunch> ChooseStressSamples(const SampleFacts& launch, uint64_t number);

}  // namespace fpprobe::inject
