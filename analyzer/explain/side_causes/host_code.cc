// host-code: the program's own CPU side is slower. Its counters say in what way.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"

namespace fpprobe::analyzer {
namespace {

// Generous: a fault that reads no disk takes about a microsecond, and a few in a virtual machine.
constexpr double kMostFaultNs = 10e3;
// A mispredicted branch costs 10 to 20 cycles, at 2 GHz or more.
constexpr double kMostMissNs = 10;
// A suspect must be able to account for this much of the loss.
constexpr double kFairShare = 0.4;
constexpr double kClearChange = 0.03;

class CounterChange {
 public:
  explicit CounterChange(const Loss& loss) : loss_(loss) {}

  bool Has(Counter counter) const { return Of(loss_.slow, counter) && Of(loss_.fast, counter); }
  // Both are 0 for a counter that a side lacks.
  double More(Counter counter) const {
    return Has(counter) ? *Of(loss_.slow, counter) - *Of(loss_.fast, counter) : 0;
  }
  double Growth(Counter counter) const {
    return Has(counter) ? More(counter) / std::max(1.0, *Of(loss_.fast, counter)) : 0;
  }

  // "CPU time 2.49 s → 2.83 s (+14%), …", for those that both sides have.
  std::string List(std::initializer_list<Counter> counters) const {
    const bool a_is_fast = loss_.fast.side[0] == 'a';
    std::vector<std::string> items;
    for (const Counter counter : counters) {
      if (!Has(counter)) continue;
      const double a = *Of(a_is_fast ? loss_.fast : loss_.slow, counter);
      const double b = *Of(a_is_fast ? loss_.slow : loss_.fast, counter);
      if (a + b == 0) continue;
      items.push_back(absl::StrFormat(
          "%s %s → %s (%s)", CounterKinds()[static_cast<size_t>(counter)].title,
          FormatCounter(counter, a), FormatCounter(counter, b), FormatGrowth(a, b)));
    }
    return absl::StrJoin(items, ", ");
  }

 private:
  const std::optional<double>& Of(const ProcessView& view, Counter counter) const {
    return UsageAround(view, loss_.part)[counter];
  }

  const Loss& loss_;
};

bool FaultsCanExplain(const Loss& loss, const CounterChange& change) {
  if (change.More(Counter::kPageFaults) <= 0) return false;
  // Clearing a huge page takes far longer, but shows as system time.
  return change.Has(Counter::kSystemNs)
             ? change.More(Counter::kSystemNs) > kFairShare * loss.ns &&
                   change.Growth(Counter::kPageFaults) > 1 &&
                   change.More(Counter::kPageFaults) * 30 * kMostFaultNs > kFairShare * loss.ns
             : change.More(Counter::kPageFaults) * kMostFaultNs > kFairShare * loss.ns;
}

// The title, the advice and any remark, by the first reason that the counters carry.
Account DiagnoseHost(const Loss& loss, const CounterChange& change) {
  constexpr const char* kProfileAdvice =
      "compare the host compilers' flags (-O2, -DNDEBUG), then profile both builds with perf "
      "record";
  const char* slow = loss.slow.side;
  // Between launches the CPU time includes waits, which spin.
  const bool own_cpu_time = loss.part != Part::kGpuIdle && loss.part != Part::kWarmUp;
  if (FaultsCanExplain(loss, change)) {
    return {
        .title = "page faults on the host",
        .advice = "reuse large buffers in place of allocating and freeing them, or use huge pages"};
  }
  if (change.Has(Counter::kCpuNs) && change.More(Counter::kCpuNs) < kFairShare * loss.ns) {
    return {
        .title = "the host waits or sleeps",
        .evidence = {"little of the added time is CPU time"},
        .advice =
            "look for file or network I/O, locks, sleeps, other ranks, and threads that were lost"};
  }
  if (own_cpu_time && change.More(Counter::kSystemNs) > kFairShare * loss.ns) {
    return {.title = "more time in the operating system",
            .advice = "count both builds' system calls with strace -c"};
  }
  const double instructions = change.Growth(Counter::kInstructions);
  const double branches = change.Growth(Counter::kBranches);
  const double time_growth = loss.ns / std::max(1.0, loss.fast.PartNs(loss.part));
  if (own_cpu_time && instructions > kClearChange && instructions > kFairShare * time_growth) {
    if (branches > -kClearChange)
      return {.title = "more instructions on the host", .advice = kProfileAdvice};
    return {.title = "more instructions and fewer branches on the host",
            .evidence = {absl::StrFormat(
                "%s runs %s more instructions and %s fewer branches, which suggests branch-free "
                "code that computes both sides of a condition",
                slow, FormatShare(instructions), FormatShare(-branches))},
            .advice =
                "find the hot loop with perf record. Where a condition is easy to predict a branch "
                "is cheaper: try profile-guided optimisation, __builtin_expect, or gcc's "
                "-fno-if-conversion"};
  }
  if (own_cpu_time && change.More(Counter::kBranchMisses) * kMostMissNs > kFairShare * loss.ns) {
    return {.title = "mispredicted branches on the host",
            .advice =
                "find them with perf record -e branch-misses; sort the data, or make that code "
                "branch-free"};
  }
  if (own_cpu_time && change.Has(Counter::kInstructions) &&
      change.Growth(Counter::kCycles) > instructions + kClearChange) {
    return {.title = "more cycles for each instruction on the host",
            .advice =
                "look at cache misses and subnormal values (perf stat -d), and at the order in "
                "which loops walk memory"};
  }
  return {.title = "slower host code", .advice = kProfileAdvice};
}

std::optional<Bid> BidForHostCode(const Loss& loss) {
  if (loss.where != Where::kGaps) return std::nullopt;
  const auto code_ns = [&](const ProcessView& view) {
    return view.activity.code.Behind(loss.part);
  };
  // A pause may be work that the GPU used to hide.
  const double unhidden_ns =
      loss.part != Part::kWarmUp ? 0 : std::max(0.0, -loss.More([](const ProcessView& view) {
        return view.activity.code.Behind(Part::kGpuIdle);
      }));
  const double more_ns = loss.More(code_ns) - unhidden_ns;
  if (more_ns <= 0) return std::nullopt;
  const CounterChange change(loss);
  // A host that falls behind also shows its launches, which were hidden.
  constexpr double kMostOfLoss = 0.6;
  const bool mostly = more_ns > kMostOfLoss * loss.ns;
  Bid bid{DiagnoseHost(loss, change), 0, mostly ? loss.ns : more_ns};
  // Time in MPI looks like any other host code.
  bid.confidence = mostly && !loss.habits.Any() && !loss.slow.run->rank ? Confidence::kHigh
                                                                        : Confidence::kMedium;
  bid.account.title += WhenInRun(loss);

  std::vector<std::string> evidence;
  if (!loss.slow.run->gpu_busy.empty()) {
    evidence.push_back(absl::StrFormat(
        "outside CUDA calls%s: %s", WhenInRun(loss),
        loss.FromTo([&](const ProcessView& view) { return FormatTime(code_ns(view)); })));
  }
  evidence.push_back(change.List({Counter::kCpuNs, Counter::kPageFaults, Counter::kSwitches}));
  evidence.push_back(change.List(
      {Counter::kInstructions, Counter::kCycles, Counter::kBranches, Counter::kBranchMisses}));
  std::erase(evidence, "");
  bid.account.evidence.insert(bid.account.evidence.begin(), evidence.begin(), evidence.end());

  const double faults = change.More(Counter::kPageFaults);
  if (change.Growth(Counter::kPageFaults) > kClearChange &&
      faults * kMostFaultNs < kFairShare * loss.ns && change.More(Counter::kMajorFaults) <= 0 &&
      !FaultsCanExplain(loss, change)) {
    bid.ruled_out.push_back(absl::StrFormat(
        "page faults (%s more can't cost %s: even at %s each they take %s)", FormatCount(faults),
        FormatTime(loss.ns), FormatTime(kMostFaultNs), FormatTime(faults * kMostFaultNs)));
  }
  if (change.Has(Counter::kBranchMisses) && change.More(Counter::kBranchMisses) <= 0) {
    bid.ruled_out.push_back(absl::StrFormat("branch misses (%s has no more)", loss.slow.side));
  }
  return bid;
}

}  // namespace

extern const SideCause kHostCode = {"host-code", BidForHostCode};

}  // namespace fpprobe::analyzer
