// All that is decided about a sampling twin before any of its code is written.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/target.h"
#include "sass/sampling/census_plan.h"
#include "sass/sampling/sample_map.h"
#include "sass/sampling/snapshot_plan.h"

namespace fpprobe::sass {

// The uniform registers of a followed warp, by job.
struct WarpState {
  uint8_t page = 0;  // A pair. Its bit kRowBytes picks the snapshot that is being written.
  uint8_t saved_stack_pointer = 0;
  uint8_t temporary = 0;
  std::vector<uint8_t> census;  // For each of its words.
  uint8_t due = 0;              // The predicate that the countdown sets as it reaches 0.
  // If the kernel uses every uniform predicate, each check borrows that one and keeps it here.
  std::optional<uint8_t> saved_due;
};

struct SamplingPlan {
  WarpState state;
  CensusPlan census;
  std::vector<SnapshotPlan> snapshots;  // In the order of the code, as in `map`.
  SampleMap map;
  std::vector<uint8_t> free_registers;  // All that the census could have taken.
  std::vector<size_t> hot_loops;        // Indices into the control flow's.
};

// Throws Refusal.
SamplingPlan PlanSampling(const Target& target, std::span<const Instruction> instructions,
                          const ControlFlow& flow, std::span<const KeepConditions> keep_conditions);

// Whether `branch` goes back to a block that begins with a check. It then does the check itself,
// which saves a loop one instruction.
bool DoesCheckOfTarget(const SamplingPlan& plan, std::span<const Instruction> instructions,
                       uint32_t branch);
// The snapshot that begins at that instruction, if any.
std::optional<size_t> SnapshotAt(const SamplingPlan& plan, uint32_t index);

}  // namespace fpprobe::sass
