// A sampling twin counts every block, but has snapshots of only some. This makes its counts whole,
// and says how far they can be trusted.
#pragma once

#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

struct Program;

// An instruction's lanes and values are taken from the launches that have a snapshot of it. Where
// none has, its lanes are those that the code suggests.
Counts FillUnseen(const Program& program, Counts counts);

// About the standard error of the share of active lanes. 0 for exact counts.
double LaneUseError(const Counts& counts);

// Whether enough was seen that finding nothing in the lanes, addresses and values means something.
bool ShowsAbsence(const Counts& counts);

// Whether launch `clean` had so many snapshots that it would have shown what `later` did.
bool WouldHaveShownSubnormals(const Counts& counts, uint64_t clean, uint64_t later);

}  // namespace fpprobe::analyzer
