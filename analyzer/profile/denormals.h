// How a kernel treats subnormal values, and which ones it met.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/source_lines.h"

namespace fpprobe::analyzer {

struct Program;

enum class DenormalMode : uint8_t { kUnknown, kPreserved, kFlushed, kMixed };
const char* NameOf(DenormalMode mode);

// Executions by a thread in a launch.
struct ValueCounts {
  double inputs = 0;  // Those that were flushed too.
  double results = 0;
  double flushed_inputs = 0;
  double new_nonfinite_results = 0;

  bool AnySubnormal() const { return inputs + results > 0; }
};

// The program's own subnormals, a launch, in the checked launches from `first_launch` on.
struct StretchValues {
  uint64_t first_launch = 0;
  double launches = 0;
  double inputs = 0;
  double results = 0;
};

struct ValueProfile {
  ValueCounts own;
  ValueCounts scratch;  // Inside the compiler's sequences.
  std::map<SourceLine, ValueCounts> by_line;
  // The program's FP32 subnormals that are kept now, and that -ftz would turn to zero.
  double flushable = 0;
  // The first checked launch that met a subnormal of the program's, and the checked one before it.
  std::optional<uint64_t> first_launch;
  std::optional<uint64_t> last_clean_launch;  // Absent too if its sample was too small to tell.
  bool had_earlier_probes = false;
  std::vector<StretchValues>
      over_run;  // In order. Launches in graphs have no number to place them.
};

// Conversions between float and double have no .FTZ, so a flushing build wraps them in code that
// flushes. These are its instructions.
std::vector<uint32_t> FindConversionFlushes(const Program& program);

// From the program's own FP32 additions and multiplications alone. The compiler's sequences and
// atomics use .FTZ whatever the flags say.
DenormalMode InferDenormalMode(const Program& program);

// Absent if no launch had its values checked.
std::optional<ValueProfile> ProfileValues(const Program& program, const Counts& counts,
                                          DenormalMode mode);

}  // namespace fpprobe::analyzer
