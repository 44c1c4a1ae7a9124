// Finds the tests whose times other tests may have changed.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "analyzer/suite/test_runs.h"

namespace fpprobe::analyzer {

// Indices of tests that were timed while another process ran another test.
struct Neighbours {
  std::set<size_t> on_host;
  std::set<size_t> on_gpu;
};

Neighbours FindNeighbours(const std::vector<TestRuns>& tests);

}  // namespace fpprobe::analyzer
