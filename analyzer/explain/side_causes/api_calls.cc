// api-calls: the GPU waits while the host is in slow calls, such as allocation in a loop.

#include <absl/strings/str_format.h>
#include <re2/re2.h>

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"

namespace fpprobe::analyzer {
namespace {

std::string AdviceOnCall(const std::string& name) {
  if (RE2::PartialMatch(name, "Host(Alloc|Register|Unregister)|(Malloc|Alloc|Free)Host")) {
    return "pin host buffers once and reuse them: pinning touches every page";
  }
  if (RE2::PartialMatch(name, "Malloc|Alloc|Free|cuMem(Create|Map|Unmap|Release|SetAccess)")) {
    return "allocate once, outside the loop, or use cudaMallocAsync with a release threshold; "
           "cudaFree also waits for the GPU";
  }
  if (RE2::PartialMatch(name, "Get|Occupancy")) return "ask once and keep the answer";
  if (RE2::PartialMatch(name, "Create|Destroy|Instantiate")) return "create it once and reuse it";
  if (RE2::PartialMatch(name, "Launch")) {
    return "each launch costs more: look at the size of its parameters, and at threads that "
           "contend for the driver";
  }
  return "move the call out of the loop, or make it less often";
}

struct SlowFunction {
  const ApiFunction* function = nullptr;
  double ns = 0;
  bool more_often = false;
};

// Those that kept the GPU idle for longer, and not only because they are no longer hidden.
std::vector<SlowFunction> SlowFunctions(const Loss& loss) {
  // Launches slow down along with the host's code, whose caches they share.
  const double code_growth_ns =
      loss.More([&](const ProcessView& view) { return view.activity.code.Behind(loss.part); });
  std::vector<SlowFunction> found;
  for (const ApiFunction& function : loss.slow.activity.functions) {
    const bool plain_launch =
        function.kind == CallKind::kLaunch && !loss.habits.Any() && code_growth_ns < loss.ns / 4;
    if (function.kind != CallKind::kOther && !plain_launch) continue;
    const HostTime& time = function.totals.time;
    const CallTotals before = CounterpartOf(function, loss.fast.activity);
    const double ns = std::min(time.In(loss.part) - before.time.In(loss.part),
                               time.Behind(loss.part) - before.time.Behind(loss.part));
    const bool more_often =
        before.calls == 0 || CallsMoreOften(function, loss.slow.activity, loss.fast.activity);
    // Any call's time varies, so one that is made as often must stand out.
    if (ns > (more_often ? 0 : loss.ns / 3)) found.push_back({&function, ns, more_often});
  }
  std::ranges::stable_sort(found, std::greater(), &SlowFunction::ns);
  return found;
}

std::optional<Bid> BidForApiCalls(const Loss& loss) {
  constexpr size_t kMostFunctionsTold = 3;
  constexpr double kLeastShareTold = 0.1;
  if (loss.where != Where::kGaps) return std::nullopt;
  const std::vector<SlowFunction> functions = SlowFunctions(loss);
  if (functions.empty()) return std::nullopt;
  const SlowFunction& first = functions.front();
  const std::string& name = first.function->name;
  Bid bid{{.title = (first.more_often ? "more calls to " : "slower calls to ") + name,
           .advice = AdviceOnCall(name)}};
  bid.confidence = first.more_often ? Confidence::kHigh : Confidence::kLow;
  bool stalls = false;
  for (const auto& [function, ns, more_often] : functions) {
    bid.measured_ns += ns;
    stalls |= more_often &&
              function->totals.stalls > 2 * CounterpartOf(*function, loss.fast.activity).stalls + 2;
    if (bid.account.evidence.size() == kMostFunctionsTold || ns < kLeastShareTold * first.ns)
      continue;
    const ApiFunction& told = *function;
    bid.account.evidence.push_back(
        absl::StrFormat("%s: %s calls, which keep the GPU idle for %s%s", told.name,
                        loss.FromTo([&](const ProcessView& view) {
                          return FormatCount(CounterpartOf(told, view.activity).calls);
                        }),
                        loss.FromTo([&](const ProcessView& view) {
                          return FormatTime(CounterpartOf(told, view.activity).time.In(loss.part));
                        }),
                        WhenInRun(loss)));
  }
  bid.at_most_ns = bid.measured_ns;
  // Slow calls keep the host from running ahead, and cudaFree waits: either way, what the host did
  // beside the GPU comes into view.
  if (first.more_often && loss.part == Part::kGpuIdle &&
      (stalls || bid.measured_ns > loss.ns / 2)) {
    bid.at_most_ns += loss.fast.activity.code.HiddenNs() + loss.MoreExposedNs(CallKind::kLaunch) +
                      bid.measured_ns / 2;
  }
  loss.sites->AddSite(loss.slow.activity, name, loss.part, bid.account);
  return bid;
}

std::optional<Observation> InspectApiCalls(const ProcessView& view, SiteResolver& sites) {
  constexpr double kManyCalls = 20;
  // Setting an attribute or recording an event takes about a microsecond.
  constexpr double kSlowCallNs = 20e3;
  const auto idle_ns = [](const ApiFunction& function) {
    const CallTotals& totals = function.totals;
    const double ns = totals.time.In(Part::kGpuIdle);
    return function.kind == CallKind::kOther && totals.calls >= kManyCalls &&
                   ns > kSlowCallNs * totals.calls
               ? ns
               : 0;
  };
  const auto most = std::ranges::max_element(view.activity.functions, {}, idle_ns);
  if (most == view.activity.functions.end() || idle_ns(*most) == 0) return std::nullopt;
  Observation seen{
      {.title = absl::StrFormat("%s calls to %s", FormatCount(most->totals.calls), most->name),
       .evidence = {"they keep the GPU idle for " + FormatTime(idle_ns(*most))},
       .advice = AdviceOnCall(most->name)},
      view.ShareOfRun(idle_ns(*most))};
  sites.AddSite(view.activity, most->name, Part::kGpuIdle, seen.account);
  return seen;
}

}  // namespace

extern const SideCause kApiCalls = {"api-calls", BidForApiCalls, InspectApiCalls};

}  // namespace fpprobe::analyzer
