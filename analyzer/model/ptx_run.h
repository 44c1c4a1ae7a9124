// What PTX probes counted in one kernel: see PtxOperations and PtxCounts in the schema.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

struct PtxOperation {
  // Indices into the lists of the PtxRun.
  uint32_t spelling = 0;
  uint32_t file = 0;
  uint32_t line = 0;  // 0 if unknown.
  uint32_t block = 0;
  // Summed over the launches.
  double slow_warps = 0;
  double slow_threads = 0;
};

struct PtxRun {
  std::vector<std::string> spellings;
  std::vector<std::string> files;
  std::vector<PtxOperation> operations;
  // The operation that the machine code came from, from each instruction on. Empty if unknown.
  std::map<size_t, std::optional<uint32_t>> origins;
  std::bitset<sass::kCheckedTypeCount> checked_types;
  // With the operations in the place of instructions.
  Counts counts;
};

}  // namespace fpprobe::analyzer
