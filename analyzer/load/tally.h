// Sums up the events of a process, or of a slice of one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/load/launch_times.h"
#include "analyzer/load/recording.h"
#include "analyzer/load/slices.h"
#include "analyzer/model/activity.h"

namespace fpprobe::analyzer {

struct Tally {
  std::array<double, kPartCount> part_ns = {};
  std::optional<Loop> loop;
  JitTimes jit;
  Activity activity;  // Without what isn't in the events.
  std::vector<Interval> gpu_busy;
  std::set<uint32_t> devices;
  bool outlasted_estimates = false;
};

// What every tally of one recording goes by.
struct TallyTerms {
  const Recording& recording;
  std::vector<bool> kept;  // For each of its kernels, whether the filter keeps it.
  bool kernels_only = false;
};

// These also note in the ledgers' runs how long they waited for managed memory, which launches
// were outside the loop, and which sites they came from.
Tally TallyProcess(const TallyTerms& terms, Interval life, LaunchLedger& ledger);
// With a ledger for each slice.
std::vector<Tally> TallySlices(const TallyTerms& terms, const Slicer& slicer,
                               std::vector<LaunchLedger>& ledgers);

}  // namespace fpprobe::analyzer
