#include "analyzer/profile/sampled_counts.h"

#include <cmath>

#include "analyzer/profile/mix.h"
#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {

Counts FillUnseen(const Program& program, Counts counts) {
  bool computes = false;
  for (size_t i = 0; i < program.size(); ++i) {
    InstructionCounts& ran = counts.instructions[i];
    const sass::Instruction& instruction = program.instructions[i];
    computes |= program.Reachable(i) && IsArithmetic(instruction);
    if (ran.unseen_warps == 0) continue;
    if (const double seen = ran.warps - ran.unseen_warps; seen > 0) {
      for (double* amount : {&ran.active_threads, &ran.threads, &ran.subnormal_inputs,
                             &ran.subnormal_results, &ran.new_nonfinite_results}) {
        *amount *= ran.warps / seen;
      }
      if (const auto found = counts.value_events.find(i); found != counts.value_events.end()) {
        ValueEvents& events = found->second;
        for (double* amount : {&events.nans, &events.negative_infinities, &events.flushed_results,
                               &events.underflows, &events.saturations}) {
          *amount *= ran.warps / seen;
        }
      }
      ran.unseen_warps = 0;
    } else {
      // The first warp may not get here, though others did.
      const sass::lanes::LaneUse lanes = program.lanes[i];
      ran.active_threads = ran.warps * (lanes.active != 0 ? lanes.active : program.lanes[0].active);
      ran.threads = lanes.active != 0 ? ran.warps * lanes.executing : ran.active_threads;
      // Such as that of a failed assertion, which mustn't be supposed.
      if (instruction.flow == sass::Flow::kCall && instruction.conditional) ran.threads = 0;
    }
  }
  if (computes && counts.sampling.value().operations == 0) counts.checked_launches = 0;
  return counts;
}

double LaneUseError(const Counts& counts) {
  // How far one pass is from the mean where half of the lanes are idle at random, or half of the
  // time.
  constexpr double kScatter = 0.3;
  return counts.sampling ? kScatter / std::sqrt(counts.sampling->snapshots.all + 1) : 0;
}

bool ShowsAbsence(const Counts& counts) {
  // So many miss what happens in a tenth of the passes less than once in twenty.
  constexpr double kFewestSnapshots = 30;
  return !counts.sampling || counts.sampling->snapshots.all >= kFewestSnapshots;
}

bool WouldHaveShownSubnormals(const Counts& counts, uint64_t clean, uint64_t later) {
  // None where so many are expected is under 1% likely.
  constexpr double kFewestExpected = 5;
  if (!counts.sampling) return true;
  const Sampling::Snapshots& before = counts.sampling->by_launch.at(clean);
  const Sampling::Snapshots& after = counts.sampling->by_launch.at(later);
  return before.all * after.with_subnormals >= kFewestExpected * after.all && after.all > 0;
}

}  // namespace fpprobe::analyzer
