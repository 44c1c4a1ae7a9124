// No gate passes sides that may not have done the same job.
#include <algorithm>

#include "analyzer/gate/gate.h"

namespace fpprobe::analyzer {

void ObjectToDoubts(const Suite& suite, Gate& gate) {
  std::vector<Objection> objections;
  const auto add = [&](const std::string& test, const std::vector<Doubt>& doubts) {
    for (const Doubt& doubt : doubts) {
      // It may be there as the reason for an inconclusive verdict.
      std::erase_if(gate.objections, [&](const Objection& other) {
        return other.test == test && other.reason == doubt.reason;
      });
      objections.push_back({GateStatus::kUnjudged, test, doubt.reason});
    }
  };
  add("", suite.doubts);
  for (const TestResult& test : suite.tests) add(test.name, test.analysis.doubts);
  // First, since they may well be behind the other objections.
  gate.objections.insert(gate.objections.begin(), objections.begin(), objections.end());
}

}  // namespace fpprobe::analyzer
