#include "analyzer/suite/test_runs.h"

#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "analyzer/match/pairing.h"
#include "analyzer/match/process_matching.h"

namespace fpprobe::analyzer {
namespace {

using NamedRuns = std::pair<std::string, std::vector<TestRun>>;

std::string LessFolders(std::string name) {
  static const RE2 kFolders(R"([^\s\[=:,]*/)");
  RE2::GlobalReplace(&name, kFolders, "");
  return name;
}

bool IsBareProcess(const TestRun& test) {
  return test.run == test.process && test.process->test.empty();
}

std::string NameOfTest(const TestRun& test, bool whole) {
  const Run& process = *test.process;
  if (IsBareProcess(test)) return whole ? CommandFrom(process, 0) : process.short_command;
  std::string outer = whole ? WholeTestName(process) : process.test;
  if (test.run == test.process) return outer;
  const std::string inner = test.IsBetweenTests() ? "(outside tests)" : test.run->test;
  // CTest often has a test for each of GoogleTest's, under much the same name.
  if (outer.find(inner) != std::string::npos) return outer;
  return outer.empty() ? inner : absl::StrCat(outer, ": ", inner);
}

// Those of named tests, or else those of the processes that name none.
std::vector<NamedRuns> RunsByName(const Side& side, bool bare) {
  std::map<std::string, std::vector<TestRun>> by_name;
  const auto add = [&](TestRun test) {
    if (IsBareProcess(test) == bare) by_name[NameOfTest(test, /*whole=*/true)].push_back(test);
  };
  for (const Run& process : side.runs) {
    if (process.tests.empty()) add({&process, &process});
    for (const Run& run : process.tests) add({&run, &process});
  }
  return {by_name.begin(), by_name.end()};
}

TestRuns TestOf(const Sides<const NamedRuns*>& sides) {
  const NamedRuns& last = sides[1] != nullptr ? *sides[1] : *sides[0];
  TestRuns test{.name = NameOfTest(last.second[0], /*whole=*/false),
                .whole_name = last.first,
                .is_process = IsBareProcess(last.second[0])};
  for (size_t side = 0; side < sides.size(); ++side) {
    if (sides[side] != nullptr) test.sides[side] = sides[side]->second;
  }
  return test;
}

TestRuns LoneTest(const NamedRuns& runs, size_t side) {
  Sides<const NamedRuns*> sides = {};
  sides[side] = &runs;
  return TestOf(sides);
}

// Commands are matched as processes are, each by its lowest rank.
void AddBareProcesses(const std::vector<Side>& sides, std::vector<TestRuns>& tests) {
  Sides<std::vector<NamedRuns>> commands;
  Sides<std::vector<Process>> processes;
  for (size_t side = 0; side < sides.size(); ++side) {
    commands[side] = RunsByName(sides[side], /*bare=*/true);
    for (const auto& [command, runs] : commands[side]) {
      const auto rank = [](const TestRun& test) { return test.run->rank; };
      processes[side].push_back({.timed = {std::ranges::min(runs, {}, rank).run}});
    }
  }
  const auto runs_of = [&](const Process* process, size_t side) {
    return &commands[side][process - processes[side].data()];
  };
  const ProcessMatching matching =
      MatchProcesses(processes, /*whole_sides=*/tests.empty() && sides.size() == 2);
  for (const ProcessMatching::Pair& pair : matching.pairs) {
    tests.push_back(TestOf({runs_of(pair.sides[0], 0), runs_of(pair.sides[1], 1)}));
  }
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Process* process : matching.lone[side]) {
      tests.push_back(LoneTest(*runs_of(process, side), side));
    }
  }
}

}  // namespace

bool NamesTests(const Side& side) {
  return std::ranges::any_of(
      side.runs, [](const Run& run) { return !run.test.empty() || !run.tests.empty(); });
}

std::vector<TestRuns> GroupByTest(const std::vector<Side>& sides) {
  Sides<std::vector<NamedRuns>> named;
  std::ranges::transform(sides, named.begin(),
                         [](const Side& side) { return RunsByName(side, /*bare=*/false); });
  Pairing<NamedRuns> pairing(named);
  std::vector<TestRuns> tests;
  const auto pair_by = [&](auto key) {
    for (const auto& [a, b] : pairing.By(key, Pairing<NamedRuns>::Ties::kLeave)) {
      tests.push_back(TestOf({a, b}));
    }
  };
  pair_by([](const NamedRuns& test) { return test.first; });
  // Two builds live in different folders, which a name may hold. The outermost go first, so that
  // old/gpu/test_io.py finds new/gpu/test_io.py although there is a new/cpu/test_io.py.
  pair_by([](const NamedRuns& test) { return test.first.substr(test.first.find('/') + 1); });
  pair_by([](const NamedRuns& test) { return LessFolders(test.first); });
  for (size_t side = 0; side < named.size(); ++side) {
    for (const NamedRuns* test : pairing.unpaired(side)) {
      tests.push_back(LoneTest(*test, side));
    }
  }
  AddBareProcesses(sides, tests);
  return tests;
}

}  // namespace fpprobe::analyzer
