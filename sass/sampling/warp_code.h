// The code with which a warp of a sampling twin begins and ends.
#pragma once

#include <cstdint>

#include "sass/isa/instruction.h"
#include "sass/rewrite/assembler.h"
#include "sass/sampling/sampling_plan.h"

namespace fpprobe::sass {

// A start uses R0 to R5, which hold nothing yet. The census's stores use R0 to R3.
inline constexpr uint32_t kStartRegisters = 6;
inline constexpr uint32_t kCensusRegisters = 4;

// `request` is where the SampleRequest is in the launch's constant bank.
// What every warp runs. Returns the branch that a block with no chosen warp takes, to be aimed.
uint32_t AddBlockTest(Assembler& code, const SampleMap& map, uint32_t request);
// What the other blocks run next. Returns the branch that the chosen warps take.
uint32_t AddWarpChoice(Assembler& code, const SampleMap& map, uint32_t request);
// What a chosen warp runs next. Returns the branch that the timed ones take.
uint32_t AddWarpStart(Assembler& code, const SamplingPlan& plan, uint32_t request);
void AddTimedWarpStart(Assembler& code, const WarpState& state, uint32_t request);
// Returns a branch, to be aimed, that is taken if all active lanes would take `exit`. The last
// lanes of a warp always exit together.
uint32_t AddWayOut(Assembler& code, const Instruction& exit);
// The kernel's own exit, without its conditions. Returns its index.
uint32_t AddExit(Assembler& code, Instruction exit);
// For active lanes that are all about to exit. Those that exit last write the census that stays.
void AddCensusStores(Assembler& code, const WarpState& state);

void AddCount(Assembler& code, const WarpState& state, SampleMap::Counter counter);
// Only where the state has `saved_due`. Both leave the predicate ready for what comes next.
void BorrowDue(Assembler& code, const WarpState& state);
void ReturnDue(Assembler& code, const WarpState& state);
// Adds `ticks` to the countdown.
void AddTicks(Assembler& code, const WarpState& state, uint32_t ticks);

}  // namespace fpprobe::sass
