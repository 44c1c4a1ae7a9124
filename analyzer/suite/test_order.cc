#include "analyzer/suite/test_order.h"

#include <algorithm>
#include <cstdint>

namespace fpprobe::analyzer {

TestOrder::TestOrder(const std::vector<TestRuns>& tests) {
  for (size_t index = 0; index < tests.size(); ++index) {
    for (const std::vector<TestRun>& side : tests[index].sides) {
      for (const TestRun& test : side) {
        if (!test.IsBetweenTests()) by_process_[test.process].emplace_back(test.run, index);
      }
    }
  }
  // A process holds its tests in the order in which they first ran.
  for (auto& [process, sequence] : by_process_) std::ranges::sort(sequence);
}

bool TestOrder::HadEveryWarmUp(const TestRuns& test, size_t slow_side) {
  const TestRun& slow = test.sides[slow_side].front();
  const TestRun& fast = test.sides[1 - slow_side].front();
  return TestsNeeded(slow.process, fast.process)[TestsBefore(fast)] <= TestsBefore(slow);
}

size_t TestOrder::TestsBefore(const TestRun& run) {
  const Sequence& sequence = by_process_[run.process];
  return std::ranges::lower_bound(sequence, run.run, {}, &Sequence::value_type::first) -
         sequence.begin();
}

const std::vector<size_t>& TestOrder::TestsNeeded(const Run* slow, const Run* fast) {
  std::vector<size_t>& needed = needed_[{slow, fast}];
  if (!needed.empty()) return needed;
  std::map<size_t, size_t> places;
  size_t place = 0;
  for (const auto& [run, test] : by_process_[slow]) places.try_emplace(test, ++place);
  needed.push_back(0);
  for (const auto& [run, test] : by_process_[fast]) {
    const auto found = places.find(test);
    needed.push_back(std::max(needed.back(), found == places.end() ? SIZE_MAX : found->second));
  }
  return needed;
}

}  // namespace fpprobe::analyzer
