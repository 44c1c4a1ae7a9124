// Writes made-up traces of any size, laid out as the recorder's are. Only the kernels' machine code
// and counts are real: they come from the samples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "proto/fpprobe.pb.h"

namespace fpprobe::bench {

// What the processes of a side are to each other.
enum class Kinship : uint8_t { kCommands, kRepeats, kRanks, kTests };

struct Plan {
  int launches = 0;  // This and the next two are for each process.
  int kernels = 0;
  int marked_tests = 0;
  int processes = 1;
  Kinship kinship = Kinship::kCommands;
  bool renamed = false;  // No kernel of b has the name that it has in a.
};

struct SampleKernel {
  Device device;
  Function function;
  ProbeCounts counts;
};

// The last kernel with exact counts in each of `samples`/*/`file_name` that has one, in order of
// the samples' names.
std::vector<SampleKernel> ReadSampleKernels(const std::filesystem::path& samples,
                                            const char* file_name);

// Writes a trace for each process. Every tenth kernel is taken from `rebuilt` in place of
// `kernels`, and takes `slowdown` times as long. Side b has a slowdown above 1.
void WriteSide(const Plan& plan, const std::vector<SampleKernel>& kernels,
               const std::vector<SampleKernel>& rebuilt, int slowdown,
               const std::filesystem::path& folder);

}  // namespace fpprobe::bench
