// Judges one test of a suite, whose times its neighbours and its place in the order may have
// changed.
#pragma once

#include "analyzer/suite/suite.h"
#include "analyzer/suite/test_order.h"
#include "analyzer/suite/test_runs.h"

namespace fpprobe::analyzer {

// Sets the test's analysis, and `gpu_work_only` too if its time on the host is not its own.
void CompareTest(const Sides<Side>& sides, Strictness strictness, const TestRuns& runs,
                 TestOrder& order, TestResult& test);

}  // namespace fpprobe::analyzer
