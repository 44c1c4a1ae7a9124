// Sorts the runs of both sides by the test that they belong to.
#pragma once

#include <string>
#include <vector>

#include "analyzer/load/side.h"
#include "analyzer/match/processes.h"

namespace fpprobe::analyzer {

// A process, or a test's share of one.
struct TestRun {
  const Run* run = nullptr;
  const Run* process = nullptr;

  bool IsBetweenTests() const { return run != process && run->test.empty(); }
};

struct TestRuns {
  std::string name;  // Side b's.
  Sides<std::vector<TestRun>> sides;
  std::string whole_name;   // With all of a command that `name` has a part of. Not to be shown.
  bool is_process = false;  // It names no test.
};

bool NamesTests(const Side& side);

// The result points into `sides`. A process that names no test is one, under its command.
std::vector<TestRuns> GroupByTest(const std::vector<Side>& sides);

}  // namespace fpprobe::analyzer
