#include "analyzer/compare/fixed_time.h"

#include <algorithm>
#include <cmath>

#include "analyzer/load/order_statistics.h"
#include "analyzer/model/activity.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kShortestBoxNs = 20e6;
constexpr double kFewestLaunchesInBox = 5;
// A loop that reads the clock stops on time. A harness that predicts its trip count, as Google
// Benchmark does, only comes near.
constexpr double kClockedSpanRatio = 1.1;
constexpr double kPredictedSpanRatio = 1.5;

double TypicalSpanNs(const Process& process, const Kernel& kernel) {
  std::vector<double> spans_ns;
  for (const Run* run : process.timed) {
    const auto found = run->activity->kernel_span_ns.find(&kernel);
    if (found != run->activity->kernel_span_ns.end()) spans_ns.push_back(found->second);
  }
  return Median(spans_ns).value_or(0);
}

bool FillsAFixedTime(const Sides<Process>& processes, const KernelMatch& match) {
  if (!match.sides[0] || !match.sides[1]) return false;
  const size_t many = match.sides[1]->run.times.launches > match.sides[0]->run.times.launches;
  const KernelRun& often = match.sides[many]->run;
  const KernelRun& seldom = match.sides[1 - many]->run;
  const double count_ratio = often.times.launches / seldom.times.launches;
  const auto [short_ns, long_ns] =
      std::minmax({TypicalSpanNs(processes[many], *often.kernel),
                   TypicalSpanNs(processes[1 - many], *seldom.kernel)});
  if (count_ratio == 1 || seldom.times.launches < kFewestLaunchesInBox ||
      short_ns < kShortestBoxNs || often.shapes.empty() || seldom.shapes.empty()) {
    return false;
  }
  // Work that is cut into more pieces has a whole number of them for each, and smaller ones.
  const bool whole_ratio = count_ratio == std::round(count_ratio);
  const bool same_code = often.kernel->code_hash == seldom.kernel->code_hash;
  const bool smaller =
      often.shapes.rbegin()->first.Threads() < seldom.shapes.rbegin()->first.Threads();
  if (whole_ratio && (same_code || smaller)) return false;
  // More trips at the same pace would have taken longer in proportion. A harness that predicts is
  // believed only if the code is new, and the launches differ far more than the spans do.
  constexpr double kFarMore = 3;
  const double span_ratio = long_ns / short_ns;
  if (std::log(count_ratio) <= kFarMore * std::log(span_ratio)) return false;
  return span_ratio < kClockedSpanRatio ||
         (!same_code && !whole_ratio && span_ratio < kPredictedSpanRatio);
}

}  // namespace

bool RanForFixedTime(const Sides<Process>& processes, const std::vector<KernelMatch>& kernels) {
  constexpr double kMostOfTheWork = 0.8;
  double all_ns = 0;
  double boxed_ns = 0;
  for (const KernelMatch& match : kernels) {
    double ns = 0;
    for (const auto& side : match.sides) ns += side ? side->run.times.total_ns : 0;
    all_ns += ns;
    if (FillsAFixedTime(processes, match)) boxed_ns += ns;
  }
  return boxed_ns > kMostOfTheWork * all_ns;
}

}  // namespace fpprobe::analyzer
