// The code that runs a stretch of the kernel once more off the main line, and stores its operands.
// It borrows the stack pointer and no other register.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/isa/instruction.h"
#include "sass/rewrite/assembler.h"
#include "sass/sampling/sampling_plan.h"

namespace fpprobe::sass {

// Where a snapshot's code joins the followed copy.
struct SnapshotJoints {
  uint32_t check = 0;                         // The branch to it. The rest of the check follows it.
  uint32_t resume = 0;                        // Just after the instructions that it has run.
  std::optional<SampleMap::Counter> counter;  // If one is added to between the two.
};

// Writes the code of all of the plan's snapshots, and sets the `new_index` of each instruction that
// they repeat. Whatever in `instructions` reads or writes the stack pointer late must have a
// scoreboard for it.
void AddSnapshots(Assembler& code, std::span<const Instruction> instructions,
                  const SamplingPlan& plan, std::span<const SnapshotJoints> joints,
                  std::vector<uint32_t>& new_index);

}  // namespace fpprobe::sass
