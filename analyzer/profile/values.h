// The subnormal, flushed and non-finite values that a kernel met, and what nobody looked at.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/denormals.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

// Operations by a thread in a launch. ProbeCounts in the schema defines them.
struct ValueCounts {
  double inputs = 0;  // Those that were flushed too.
  double results = 0;
  double flushed_inputs = 0;
  double flushed_results = 0;
  double new_nonfinite_results = 0;
  double underflows = 0;
  double saturations = 0;

  bool AnySubnormal() const { return inputs + results + flushed_results > 0; }
};

// The program's own subnormals, a launch, in the checked launches from `first_launch` on.
struct StretchValues {
  uint64_t first_launch = 0;
  double launches = 0;
  double inputs = 0;
  double results = 0;
};

// Values that the program's author is unlikely to want.
struct ValueFault {
  enum class Kind : uint8_t {
    kInfinity,
    kZeroDivisor,
    kNan,
    kNanOrInfinity,  // In a trace that doesn't tell which.
    kFlushedInput,
    kFlushedResult,
  };

  std::map<Kind, double> per_launch;  // Empty if there were none.
  std::vector<SourceLine> lines;      // Those where it begins come first.
  std::optional<uint64_t> first_launch;
  // There were others, in lanes that may have discarded them.
  bool has_doubtful = false;
};

struct ValueProfile {
  ValueCounts own;
  ValueCounts scratch;   // Inside the compiler's sequences.
  ValueCounts doubtful;  // In lanes that may have discarded them. They are not among `own`.
  std::map<SourceLine, ValueCounts> by_line;
  // The program's FP32 subnormals that are kept now, and that -ftz would turn to zero.
  double flushable = 0;
  // The first checked launch that met a subnormal of the program's, and the checked one before it.
  std::optional<uint64_t> first_launch;
  std::optional<uint64_t> last_clean_launch;  // Absent too if its sample was too small to tell.
  bool had_earlier_probes = false;
  // In order. Launches in graphs have no number to place them.
  std::vector<StretchValues> over_run;
  ValueFault nonfinite;
  ValueFault flushed;
  // Results of wgmma that were NaN or infinite, in a launch. Nothing tells whether they were new.
  std::map<SourceLine, double> nonfinite_accumulators;
};

// Absent if no launch had its values checked.
std::optional<ValueProfile> ProfileValues(const Program& program, const Counts& counts,
                                          DenormalMode mode);

struct UncheckedValues {
  // Those that it computes in and no probe looked at. Without counts, all that are in its code.
  std::bitset<sass::kCheckedTypeCount> types;
  // It has arithmetic with .FTZ, and its trace doesn't count what that flushed.
  bool flushed_results = false;

  bool Any() const { return types.any() || flushed_results; }
};

UncheckedValues FindUncheckedValues(const Program& program, const Counts* counts);
// Such as "fp16" and "tensor".
std::vector<std::string> NamesOfTypes(const UncheckedValues& unchecked);
// Those and the flushed results, with commas.
std::string ListUnchecked(const UncheckedValues& unchecked);

}  // namespace fpprobe::analyzer
