// What a cause offers. To add one, define its detector in a file of its own in kernel/ or run/, add
// a line to cause_id.h, and word its terms: see docs/internals.md.
#pragma once

#include <optional>
#include <vector>

#include "analyzer/causes/claim.h"
#include "analyzer/cost/kernel_change.h"

namespace fpprobe::analyzer {

struct Loss;
struct ProcessView;

// Pure functions that know no other cause. Any may be null.
struct Detector {
  // For a cause in a kernel's code or launch. Unless `needs_code` is false, they are called only
  // where there are workloads.
  std::optional<Claim> (*claim)(const KernelChange&) = nullptr;
  std::optional<Observation> (*inspect)(const Build&, const Tuning&) = nullptr;
  // For a usual suspect that got none of the time.
  std::optional<Acquittal> (*acquit)(const KernelChange&) = nullptr;
  bool needs_code = true;
  bool inspect_needs_counts = false;  // Without them `inspect` sees nothing, or only some cases.
  // For a finding about results rather than time: what `inspect` reads.
  ValueFault ValueProfile::*fault = nullptr;

  // For a cause in the rest of the run.
  std::optional<Claim> (*claim_run)(const Loss&) = nullptr;
  std::optional<Observation> (*inspect_run)(const ProcessView&, const Tuning&) = nullptr;
  std::vector<Acquittal> (*acquit_run)(const Loss&) = nullptr;
};

#define FPPROBE_DECLARATION(name, id) extern const Detector k##name##Detector;
FPPROBE_CAUSES(FPPROBE_DECLARATION)
#undef FPPROBE_DECLARATION

const Detector& DetectorOf(CauseId id);
std::vector<CauseId> AllCauses();

}  // namespace fpprobe::analyzer
