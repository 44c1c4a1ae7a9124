// Adds probes to a kernel's PTX, which count what each of its operations does. They may change its
// results, so the probed kernel must only run fenced, in a replay.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/kernel.h"
#include "sass/isa/float_types.h"

namespace fpprobe::ptx {

// The probed module's global variable that holds the 64-bit counters. It must be cleared before a
// launch. The fence doesn't see the probes' own stores to it.
inline constexpr const char* kCountersVariable = "fpprobe_counters";

// Each probe has a run of counters, in the order of one of these.
enum LaneCounter : uint8_t { kWarps, kIdleLanes, kLaneCounters };
enum AccessCounter : uint8_t { kRequests, kRequestThreads, kSpread, kAccessCounters };
// PtxCounts in the trace schema defines them. A new non-finite result is in one of the last four.
enum ValueCounter : uint8_t {
  kSubnormalInputs,
  kSubnormalResults,
  kFlushedResults,
  kUnderflows,
  kSaturations,
  kNewNans,
  kPositiveInfinities,
  kNegativeInfinities,
  kZeroDivisors,
  kValueCounters,
};

struct ProbedOperation {
  std::string spelling;
  std::shared_ptr<const SourceLine> line;
  uint32_t block = 0;
  // The first counters of its probes. Those of a guard and of slow operands are LaneCounters.
  std::optional<uint32_t> guard;
  std::optional<uint32_t> slow_operands;
  std::optional<uint32_t> values;
  std::optional<uint32_t> access;
};

struct ProbeMap {
  std::vector<ProbedOperation> operations;
  // For each basic block, the first of its LaneCounters.
  std::vector<uint32_t> blocks;
  // The operation that the original machine code came from, from each address on.
  std::map<uint32_t, std::optional<uint32_t>> origins;
  std::bitset<sass::kCheckedTypeCount> checked_types;
  // Atomics on one address queue, so the variable has several copies of all counters, to be summed.
  uint32_t counters = 0;
  uint32_t copies = 1;
};

struct ProbedKernel {
  Kernel kernel;
  ProbeMap map;
};

// A clause that completes "not probed: ", if it can't be.
std::optional<std::string> WhyNotProbed(const Kernel& kernel);

ProbedKernel Probe(const Kernel& kernel);

}  // namespace fpprobe::ptx
