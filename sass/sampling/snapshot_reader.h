// Counts what one snapshot shows, as an exact twin's probes would have on that pass.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/probes/value_events.h"
#include "sass/sampling/sample_map.h"

namespace fpprobe::sass {

// Over the snapshots of one run. The vectors follow those of its SampleMap::Snapshot.
struct SnapshotSums {
  struct Access {
    uint64_t requests = 0;
    double weight = 0;
    double threads = 0;
    double spread = 0;
  };

  // `words` is the page, from as far on as the snapshot is from the first one.
  void Add(const SampleMap::Snapshot& layout, std::span<const uint32_t> words, double its_weight);

  // These three are plain counts. The rest, but for requests, are weighted.
  uint64_t snapshots = 0;
  uint64_t subnormal_snapshots = 0;
  uint64_t operations = 0;
  double weight = 0;
  double threads = 0;
  std::vector<double> guards;
  std::vector<ByEvent<double>> values;
  std::vector<Access> accesses;
};

// A word of row 0.
uint32_t HeadOf(std::span<const uint32_t> words, uint32_t word);

}  // namespace fpprobe::sass
