// The code with which a warp of a sampling twin begins and ends.
#pragma once

#include <cstdint>

#include "sass/isa/instruction.h"
#include "sass/rewrite/assembler.h"
#include "sass/sampling/sampling_plan.h"

namespace fpprobe::sass {

// The first two use R0 to R5, which hold nothing yet. The last uses R0 to R3.
inline constexpr uint32_t kStartRegisters = 6;
inline constexpr uint32_t kCensusRegisters = 4;

// `request` is where the SampleRequest is in the launch's constant bank.
// What every warp runs. Returns the branch that the followed ones take, to be aimed.
uint32_t AddWarpChoice(Assembler& code, const SampleMap& map, uint32_t request);
// What a followed warp runs next.
void AddWarpStart(Assembler& code, const SamplingPlan& plan, uint32_t request);
// For active lanes that are all about to exit. Those that exit last write the census that stays.
void AddCensusStores(Assembler& code, const WarpState& state);

void AddCount(Assembler& code, const WarpState& state, SampleMap::Counter counter);
// Only where the state has `saved_due`. Both leave the predicate ready for what comes next.
void BorrowDue(Assembler& code, const WarpState& state);
void ReturnDue(Assembler& code, const WarpState& state);
// Adds `ticks` to the countdown.
void AddTicks(Assembler& code, const WarpState& state, uint32_t ticks);

}  // namespace fpprobe::sass
