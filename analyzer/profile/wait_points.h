// The places in a kernel that make its warps wait for each other or for memory, and how well its
// code hides those waits.
#pragma once

#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/instruction_cost.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

struct Program;

// Counts are by warp, for a launch.
struct WaitPoints {
  double barriers = 0;
  double shuffles = 0;  // A REDUX counts as those that it takes the place of.
  double block_fences = 0;
  double gpu_fences = 0;
  double system_fences = 0;
  double ordered_accesses = 0;  // Volatile ones, and those that empty L1 to acquire.
  double uncached_loads = 0;    // Whose modifier keeps their data out of L1, or evicts it soon.

  double constant_loads = 0;
  double constant_bytes = 0;
  double indexed_constant_loads = 0;
  double measured_constant_loads = 0;  // Of those.
  double constant_addresses = 0;       // Summed over them, and 1 for each that wasn't measured.

  double loads = 0;          // From beyond the SM, with the next.
  double copies = 0;         // Asynchronous ones.
  double counted_waits = 0;  // For copies, by their groups.
  double groups_left = 0;    // Summed over those.
  double load_waits = 0;     // Loads or copies that are in flight together make one.
  double cover_cycles = 0;   // Summed over those: the work between the load and the wait.

  ByWait<LineWeights> lines;   // How often each line is waited for.
  ByWait<bool> in_loops = {};  // Otherwise even the code alone gives real amounts.

  WaitPoints Times(double factor) const;
  double MeanCover() const { return load_waits > 0 ? cover_cycles / load_waits : 0; }
};

// The distinct addresses of a constant load through a register. 1 if they weren't measured.
double AddressesPerLoad(const InstructionCounts& ran);

WaitPoints FindWaitPoints(const Program& program, const std::vector<InstructionCounts>& counts,
                          const std::vector<Demand>& demands);

}  // namespace fpprobe::analyzer
