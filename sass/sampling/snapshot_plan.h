// Cuts a block into stretches whose operands fit in a snapshot, and says what each one stores.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/analysis/kept_results.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/ops.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

struct SnapshotPlan {
  struct Store {
    enum class Of : uint8_t { kRegister, kPredicate, kScalar };

    uint32_t index;  // Of the instruction whose operand it is.
    bool is_result;
    Of of;
    ops::Source from;  // A predicate's number is in `bits`, as a register's is.
    uint32_t at;       // A row, or for a scalar a word of row 0.
    // For a predicate that the instruction doesn't wait for itself: those of its KeepCondition.
    std::optional<uint8_t> scoreboards;
  };

  // The instructions that the snapshot's own code runs. None of them branches. The last stores may
  // be of the operands of the instruction at `end`.
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<Store> stores;  // In order.
  uint32_t rows = 1;
  SampleMap::Snapshot contents;
};

// None for a block that is too small to be worth one, unless it `must_have_one`. The first of a
// block that `heads_loop` begins with the block, so that the branch back can do its check.
std::vector<SnapshotPlan> PlanSnapshots(const Target& target,
                                        std::span<const Instruction> instructions,
                                        std::span<const KeepConditions> keep_conditions,
                                        const Block& block, bool must_have_one, bool heads_loop);

}  // namespace fpprobe::sass
