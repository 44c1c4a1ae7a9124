// Shares the few free uniform registers out among the blocks that a followed warp counts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

struct CensusPlan {
  struct BlockCount {
    std::optional<SampleMap::Counter> counter;
    bool adds = false;  // If not, it runs as often as a block that does.
  };

  std::vector<BlockCount> blocks;
  bool counts_all = false;
  uint32_t words = log_page::kFirstCounter;
};

// If `registers` are too few for all, the blocks that are likely to run least go without.
CensusPlan PlanCensus(std::span<const Instruction> instructions, const ControlFlow& flow,
                      uint32_t registers);

}  // namespace fpprobe::sass
