#include "analyzer/compare/habits.h"

#include <algorithm>
#include <numeric>

namespace fpprobe::analyzer {
namespace {

constexpr double kClearlyMore = 1.2;
constexpr double kLeastMoreEvents = 4;
constexpr double kLeastMoreBytes = 1 << 20;

bool ClearlyExceeds(double more, double less, double least = kLeastMoreEvents) {
  return more > kClearlyMore * less && more - less >= least;
}

// How many times as much of everything the first run would do, going by its launches alone.
double LaunchRatio(const Activity& more, const Activity& less) {
  const double calls = less.Calls(CallKind::kLaunch).calls;
  return calls > 0 ? std::max(1.0, more.Calls(CallKind::kLaunch).calls / calls) : 1;
}

bool MigratesMore(const Activity& more, const Activity& less) {
  const double bytes = more.By(Route::kMigration).bytes;
  // How much migrates varies with the timing of the faults.
  if (bytes > 0)
    return ClearlyExceeds(bytes, kClearlyMore * less.By(Route::kMigration).bytes, kLeastMoreBytes);
  // Where CUPTI can't record migrations, those to the host still show as major faults.
  constexpr double kManyFaults = 100;
  return more.UsesManagedMemory() &&
         ClearlyExceeds(more.usage.whole[Counter::kMajorFaults].value_or(0),
                        2 * less.usage.whole[Counter::kMajorFaults].value_or(0), kManyFaults);
}

}  // namespace

double StallsOf(const Activity& activity) {
  return activity.Waits() + activity.Calls(CallKind::kCopy).stalls;
}

bool CopiesMoreBytes(const Activity& more, const Activity& less) {
  constexpr double kMoreBytes = 1.02;
  return more.HostCopies().bytes > kMoreBytes * less.HostCopies().bytes + kLeastMoreBytes;
}

bool BlocksLaunches(const Run& run) {
  const auto found = run.environment.find("CUDA_LAUNCH_BLOCKING");
  return found != run.environment.end() && found->second == "1";
}

CallTotals CounterpartOf(const ApiFunction& function, const Activity& activity) {
  for (const ApiFunction& other : activity.functions) {
    if (other.name == function.name && other.kind == function.kind) return other.totals;
  }
  return {};
}

bool CallsMoreOften(const ApiFunction& function, const Activity& more, const Activity& less) {
  return ClearlyExceeds(function.totals.calls,
                        CounterpartOf(function, less).calls * LaunchRatio(more, less));
}

Habits HabitsOf(const ScaledRun& more_run, const ScaledRun& less_run) {
  const Activity& more = more_run.activity;
  const Activity& less = less_run.activity;
  const TransferTotals copies = more.HostCopies();
  const TransferTotals fewer_copies = less.HostCopies();
  const double more_stalls = StallsOf(more) - StallsOf(less);
  const double more_read_backs = more.By(Route::kReadBack).count - less.By(Route::kReadBack).count;
  // A read-back after each launch is a wait. Many in a row are a copy made piece by piece.
  constexpr double kMostReadBacksInAWait = 4;
  const double awaited =
      std::clamp(kMostReadBacksInAWait * more_stalls, 0.0, std::max(0.0, more_read_backs));
  const double more_copies = copies.count - awaited - fewer_copies.count;

  Habits habits{.launch_calls = ClearlyExceeds(more.Calls(CallKind::kLaunch).calls,
                                               less.Calls(CallKind::kLaunch).calls),
                .launches = ClearlyExceeds(more.launches, less.launches),
                .copies = ClearlyExceeds(copies.count - awaited, fewer_copies.count) ||
                          CopiesMoreBytes(more, less),
                .pageable = ClearlyExceeds(
                                copies.pageable_bytes,
                                fewer_copies.pageable_bytes *
                                    std::max(1.0, copies.bytes / std::max(fewer_copies.bytes, 1.0)),
                                kLeastMoreBytes) &&
                            fewer_copies.bytes > copies.bytes / 2,
                .migrations = MigratesMore(more, less),
                .launch_blocking = BlocksLaunches(*more_run.run) && !BlocksLaunches(*less_run.run),
                .fewer_streams = more.streams > 0 && more.streams < less.streams,
                .other_calls = std::ranges::any_of(
                    more.functions,
                    [&](const ApiFunction& function) {
                      // Cheap calls change nothing, and some of them are the recorder's own.
                      constexpr double kLeastCallsNs = 1e6;
                      const auto& ns = function.totals.time.ns;
                      return function.kind == CallKind::kOther &&
                             std::reduce(ns.begin(), ns.end()) > kLeastCallsNs &&
                             CallsMoreOften(function, more, less);
                    })};
  habits.waits = ClearlyExceeds(StallsOf(more), StallsOf(less) * LaunchRatio(more, less)) &&
                 !(habits.copies && more_copies > more_stalls / 2) && !habits.pageable;
  return habits;
}

}  // namespace fpprobe::analyzer
