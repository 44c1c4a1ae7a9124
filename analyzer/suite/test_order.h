// The first test to need a library pays for loading it. So a side's longer time on the host is the
// test's own only if its process had by then run every test that the other side's had.
#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "analyzer/suite/test_runs.h"

namespace fpprobe::analyzer {

class TestOrder {
 public:
  explicit TestOrder(const std::vector<TestRuns>& tests);

  bool HadEveryWarmUp(const TestRuns& test, size_t slow_side);

 private:
  // A process's tests in the order of its running them, each with its index among all tests.
  using Sequence = std::vector<std::pair<const Run*, size_t>>;

  size_t TestsBefore(const TestRun& run);
  // For each count of `fast`'s first tests, how many of `slow`'s it takes to hold them all.
  const std::vector<size_t>& TestsNeeded(const Run* slow, const Run* fast);

  std::map<const Run*, Sequence> by_process_;
  std::map<std::pair<const Run*, const Run*>, std::vector<size_t>> needed_;
};

}  // namespace fpprobe::analyzer
