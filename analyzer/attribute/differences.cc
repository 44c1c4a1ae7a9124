#include "analyzer/attribute/differences.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "analyzer/causes/kernel_facts.h"
#include "analyzer/causes/wait_facts.h"
#include "analyzer/match/aligned_lines.h"
#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {
namespace {

using NamedCounts = std::map<std::string, double>;

// The few that changed most, of those that changed clearly.
void AddLargestChanges(const KernelChange& change, Metric metric, Sides<NamedCounts> counts,
                       std::vector<Fact>& facts) {
  constexpr size_t kMostTold = 5;
  for (const auto& [name, count] : counts[0]) counts[1].try_emplace(name);
  std::vector<std::pair<double, std::string>> changes;
  for (const auto& [name, slow] : counts[1]) {
    const auto [low, high] = std::minmax({counts[0][name], slow});
    if (change.tuning.ClearlyMore(high, low)) changes.emplace_back(low - high, name);
  }
  std::ranges::sort(changes);
  changes.resize(std::min(changes.size(), kMostTold));
  const Grounds grounds = change.slow.work->executed() ? Grounds::kExecuted : Grounds::kStatic;
  for (const auto& [size, name] : changes) {
    facts.push_back({metric, {counts[0][name], counts[1][name]}, grounds, name});
  }
}

// By thread in a launch if both builds were counted, and otherwise once for each in the code.
void AddInstructionChanges(const KernelChange& change, std::vector<Fact>& facts) {
  const bool executed = change.slow.work->executed();
  Sides<NamedCounts> opcodes;
  Sides<NamedCounts> modifiers;
  for (size_t side = 0; side < opcodes.size(); ++side) {
    const Build& build = side == 0 ? change.fast : change.slow;
    const Program program(*build.profile->kernel().code);
    const std::vector<InstructionCounts> counts =
        CountsOn(executed ? Basis::kExecuted : Basis::kStatic, program, build.profile->run);
    for (size_t i = 0; i < program.size(); ++i) {
      if (!program.Reachable(i)) continue;
      const double count = executed ? counts[i].threads * build.launches : 1;
      const std::string opcode(sass::NameOf(program.instructions[i].opcode));
      opcodes[side][opcode] += count;
      if (const std::string caching = sass::NameOf(program.instructions[i].caching);
          !caching.empty()) {
        modifiers[side][opcode + caching] += count;
      }
    }
  }
  AddLargestChanges(change, Metric::kCacheModifier, modifiers, facts);
  AddLargestChanges(change, Metric::kExecutionsOfOpcode, opcodes, facts);
}

// A line goes by its number in the slow build, unless only the fast one has it.
void AddLineChanges(const KernelChange& change, std::vector<Fact>& facts) {
  const Sides<const KernelProfile*> profiles = {change.fast.profile, change.slow.profile};
  if (!std::ranges::all_of(profiles, &KernelProfile::HasSourceLines)) return;
  Sides<NamedCounts> counts;
  for (const auto& [lines, mix] : AlignLines(profiles, Basis::kExecuted)) {
    const SourceLine& line = lines[1] ? *lines[1] : *lines[0];
    const std::string name = absl::StrCat(std::string(line.file), ":", line.line);
    counts[0][name] += mix[0].total;
    counts[1][name] += mix[1].total * change.slow.launches;
  }
  AddLargestChanges(change, Metric::kExecutionsOfLine, counts, facts);
}

void AddTimeChanges(const KernelChange& change, std::vector<Fact>& facts) {
  if (!AddedNs(change, kEveryWait)) return;
  if (std::ranges::count(facts, Metric::kWaitTime, &Fact::metric) == 0) {
    for (const Wait wait : kEveryWait) {
      if (ExceedsShareOfLoss(change, AddedNs(change, {&wait, 1}), change.tuning.minor_share)) {
        facts.push_back(WaitFact(change, wait));
      }
    }
  }
  const LineWeights added = SlowerLines(change, kEveryWait);
  const LineWeights slow = LineNs(*change.slow.profile->warp_time(), change.slow_ns, kEveryWait);
  for (const SourceLine& line : HeaviestLines(added)) {
    facts.push_back({Metric::kTimeOfLine,
                     {slow.at(line) - added.at(line), slow.at(line)},
                     TimedGrounds(change),
                     absl::StrCat(std::string(line.WithoutFolders().file), ":", line.line)});
  }
}

// Cycles that warps waited for each instruction that they issued, for the reason that grew most.
void AddStallChange(const KernelChange& change, std::vector<Fact>& facts) {
  for (const Build* build : {&change.fast, &change.slow}) {
    if (!build->profile->code || !build->profile->code->sampled_work) return;
  }
  // Half a cycle is within the error of the samples.
  double largest = 0.5;
  std::optional<Fact> stall;
  for (const auto& entry : change.slow.profile->run.samples->by_reason) {
    const std::string& reason = entry.first;
    const auto per_issue = [&](const Build& build) {
      const std::map<std::string, double>& samples = build.profile->run.samples->by_reason;
      const auto found = samples.find(reason);
      return found == samples.end() ? 0 : found->second / samples.at("selected");
    };
    const double growth = per_issue(change.slow) - per_issue(change.fast);
    // A warp that is ready and not selected has lost nothing: another one issued.
    if (growth <= largest || reason == "not_selected") continue;
    largest = growth;
    stall = Both(change).Of(Metric::kStallCycles, per_issue, Grounds::kSampled, reason);
  }
  if (stall) facts.push_back(*stall);
}

}  // namespace

void AddContext(const KernelChange& change, std::vector<Fact>& facts) {
  const Fact names = Both(change).Of(Metric::kKernelName,
                                     [](const Build& build) { return build.profile->short_name; });
  if (names.values[0] != names.values[1]) facts.push_back(names);
  AddTimeChanges(change, facts);
  AddStallChange(change, facts);
}

std::vector<Fact> DifferencesOf(const KernelChange& change) {
  const Builds builds = Both(change);
  const auto text = [&](Metric metric, std::string Kernel::*field) {
    return builds.Of(metric, [&](const Build& build) {
      const std::string& value = build.profile->kernel().*field;
      return value.empty() ? std::nullopt : std::optional(value);
    });
  };
  const auto shape = [&](Metric metric, auto field) {
    return builds.Of(metric, [&](const Build& build) { return build.shape.*field; });
  };
  const auto carve_out = [](const Build& build) {
    const std::optional<uint32_t> percent = build.shape.carveout_percent;
    return percent ? Value(*percent / 100.0) : Value(std::string("default"));
  };
  const auto architecture = [](const Build& build) {
    const std::optional<sass::KernelCode>& code = build.profile->kernel().code;
    return code ? std::optional(code->architecture) : std::nullopt;
  };
  std::vector<Fact> facts = {text(Metric::kCompilerOptions, &Kernel::compiler_options),
                             text(Metric::kCompilerVersion, &Kernel::compiler_version),
                             builds.Of(Metric::kArchitecture, architecture),
                             builds.Of(Metric::kCarveOut, carve_out),
                             shape(Metric::kGrid, &Shape::grid),
                             shape(Metric::kBlock, &Shape::block),
                             shape(Metric::kCluster, &Shape::cluster),
                             shape(Metric::kSharedBytes, &Shape::shared_bytes),
                             RegistersFact(builds),
                             OccupancyFact(builds),
                             builds.Of(Metric::kStackBytes, [](const Build& build) {
                               return build.profile->kernel().local_bytes;
                             })};
  std::erase_if(facts, [](const Fact& fact) { return fact.values[0] == fact.values[1]; });
  if (change.fast.shape != change.slow.shape) AddIfSeveralShapes(builds, facts);
  AddContext(change, facts);
  if (change.slow.work == nullptr) return facts;
  AddInstructionChanges(change, facts);
  if (change.slow.work->executed()) AddLineChanges(change, facts);
  return facts;
}

}  // namespace fpprobe::analyzer
