// What the writers of probes share while one section is rewritten.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/analysis/kept_results.h"
#include "sass/probes/counter_map.h"
#include "sass/probes/scratch_registers.h"
#include "sass/rewrite/assembler.h"
#include "sass/rewrite/relocator.h"
#include "sass/rewrite/scratch.h"
#include "sass/rewrite/twin_code.h"

namespace fpprobe::sass {

// The order of TwinCode::variables.
enum class ProbeVariable : uint8_t { kCounters, kEventTable };

// An event happens in a lane whose classes have a bit of `any` and no bit of `none`.
struct EventMasks {
  uint32_t any = 0;
  uint32_t none = 0;
};

// Registers above all others, which keep their values until the thread exits. A probe must work
// without them.
struct SpareRegisters {
  ops::Register Take(uint32_t count) {
    left -= count;
    return (next += count) - count;
  }

  uint32_t next = 0;
  uint32_t left = 0;
};

struct ProbeContext {
  // Probes share one predicate, which is the kernel's too if that uses all seven. They may use it
  // between these two.
  void BorrowPredicate();
  void ReturnPredicate();
  ops::Predicate Flag() const { return {predicate.number}; }

  // Returns the index of the branch, to be aimed. All lanes take it or none does, so that the
  // warp doesn't diverge where the kernel's wouldn't. Uses the scratch predicate.
  uint32_t BranchIfAny(ops::Predicate condition);
  void LoadAddress(ops::Register pair, ProbeVariable variable);

  SourceSection section;
  Assembler code;
  ScratchRegisters scratch;
  ScratchPredicate predicate;
  // The registers that hold their values from probe to probe are at some point given away or set
  // anew, so reads of them must be waited for too.
  bool scratch_gets_lost;
  SpareRegisters spare;
  CounterMap& counters;
  std::vector<EventMasks>& event_table;
  std::span<const KeepConditions> keep_conditions;  // For each instruction.
  std::vector<AddressLoad> address_loads;
  bool has_draw = false;  // ScratchRegisters::Draw holds one.
};

}  // namespace fpprobe::sass
