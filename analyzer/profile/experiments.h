// What each edit would gain over all of a kernel's launches, from the few that were replayed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/model/replay.h"

namespace fpprobe::analyzer {

// One variant in all the launches that tried it. Gains are parts of the control's time.
struct Experiment {
  struct Launch {
    uint64_t number = 0;
    double gain = 0;
  };

  KernelEdits edits;
  // If it failed in any launch, the rest means nothing.
  std::optional<VariantFault> fault;
  // Of a launch. Each replay counts for as many recorded launches as took about its time.
  double base_ns = 0;
  double edited_ns = 0;
  double noise = 0;
  Launch worst;
  Launch best;
  // Its replays took the recorded time, and their controls that of the program's own code.
  bool stands_for_run = false;
  std::optional<uint32_t> registers;
  std::optional<uint32_t> local_bytes;
  std::optional<OutputDifference> outputs;  // The worst that any launch had, figure by figure.
  // Outputs move by more than rounding accounts for, and more than they do with no edit.
  bool has_large_error = false;

  double Gain() const { return 1 - edited_ns / base_ns; }
  bool Gains() const { return !fault && Gain() > noise; }
  bool Loses() const { return !fault && Gain() < -noise; }
  bool LaunchesDisagree() const;
  // It makes NaNs, infinities, zeros or a large error.
  bool HarmsOutputs() const;
};

struct KernelExperiments {
  // Largest gain first, and those that failed last. One without edits is a failed control.
  std::vector<Experiment> experiments;
  std::vector<uint64_t> launch_numbers;  // Of those that gave times.
  // Of a launch, weighted as above.
  double original_ns = 0;
  double control_ns = 0;
  // The recorded time over the original's replayed one, which finds other data in the caches. It is
  // 1 unless the replays stand for the recorded launches.
  double to_recorded = 1;
  // The part of the kernel's recorded time that is in launches about as long as some replay's.
  // Absent if it has no recorded time.
  std::optional<double> covered_share;
  std::optional<OutputDifference> own_outputs;      // The kernel against itself.
  std::optional<OutputDifference> control_outputs;  // The control against the kernel.
  uint32_t untried_variants = 0;                    // In the launch that has most.

  // Null if no launch tried just those edits.
  const Experiment* Find(const KernelEdits& edits) const;
  bool ControlDiffersInTime() const;
  bool MissesRecordedTime() const;
};

// Whether one launch can stand for another, by their times.
bool IsAlike(double x_ns, double y_ns);

// Empty without replays.
KernelExperiments ExperimentsOn(const KernelRun& run);

}  // namespace fpprobe::analyzer
