// api-calls: the GPU waits while the host is in slow calls, such as allocation in a loop.
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/causes/loss.h"

namespace fpprobe::analyzer {
namespace {

Remedy RemedyForCall(const std::string& name) {
  static constexpr auto kByName = std::to_array<std::pair<const char*, Remedy>>({
      {"Host(Alloc|Register|Unregister)|(Malloc|Alloc|Free)Host", Remedy::kPinOnce},
      {"(Malloc|Alloc)(FromPool)?Async", Remedy::kKeepPool},
      {"Malloc|Alloc|Free|cuMem(Create|Map|Unmap|Release|SetAccess)", Remedy::kAllocateOnce},
      {"Get|Occupancy", Remedy::kAskOnce},
      {"Create|Destroy|Instantiate", Remedy::kCreateOnce},
      {"Launch", Remedy::kLightenLaunches},
  });
  for (const auto& [pattern, remedy] : kByName) {
    if (RE2::PartialMatch(name, pattern)) return remedy;
  }
  return Remedy::kCallLess;
}

void AddCallFacts(const ProcessViews& views, const ApiFunction& function, Part part,
                  std::vector<Fact>& facts) {
  const auto totals = [&](const ProcessView& view) {
    return CounterpartOf(function, view.activity);
  };
  facts.push_back(views.Of(
      Metric::kApiCalls, [&](const ProcessView& view) { return totals(view).calls; },
      Grounds::kRecorded, function.name));
  facts.push_back(views.Of(Metric::kIdleInCalls,
                           [&](const ProcessView& view) { return totals(view).time.In(part); }));
}

struct SlowFunction {
  const ApiFunction* function = nullptr;
  double ns = 0;
  bool more_often = false;
};

// Those that kept the GPU idle for longer, and not only because they are no longer hidden.
std::vector<SlowFunction> SlowFunctions(const Loss& loss) {
  const double notable_ns = loss.tuning.minor_share * loss.ns;
  // Launches slow down along with the host's code, whose caches they share.
  const bool launches_alone =
      !loss.habits.Any() && notable_ns > loss.More([&](const ProcessView& view) {
        return view.activity.code.Behind(loss.part);
      });
  std::vector<SlowFunction> found;
  for (const ApiFunction& function : loss.slow.activity.functions) {
    if (function.kind != CallKind::kOther &&
        !(function.kind == CallKind::kLaunch && launches_alone)) {
      continue;
    }
    const HostTime& time = function.totals.time;
    const CallTotals before = CounterpartOf(function, loss.fast.activity);
    const double ns = std::min(time.In(loss.part) - before.time.In(loss.part),
                               time.Behind(loss.part) - before.time.Behind(loss.part));
    const bool more_often =
        before.calls == 0 || CallsMoreOften(function, loss.slow.activity, loss.fast.activity);
    // Any call's time varies, so one that is made as often must stand out.
    if (ns > (more_often ? 0 : notable_ns)) found.push_back({&function, ns, more_often});
  }
  std::ranges::stable_sort(found, std::greater(), &SlowFunction::ns);
  return found;
}

std::optional<Claim> ClaimApiCalls(const Loss& loss) {
  const std::vector<SlowFunction> functions =
      loss.where == Where::kGaps ? SlowFunctions(loss) : std::vector<SlowFunction>();
  if (functions.empty()) return std::nullopt;
  const SlowFunction& first = functions.front();
  const std::string& name = first.function->name;
  Claim claim{
      .diagnosis = {.symptom = first.more_often ? Symptom::kMoreCalls : Symptom::kSlowerCalls,
                    .remedies = {RemedyForCall(name)},
                    .subject = name},
      .confidence = first.more_often ? Confidence::kHigh : Confidence::kLow};
  Diagnosis& diagnosis = claim.diagnosis;
  bool stalls = false;
  for (const auto& [function, ns, more_often] : functions) {
    claim.price_ns += ns;
    stalls |=
        more_often && loss.tuning.FarMore(function->totals.stalls,
                                          CounterpartOf(*function, loss.fast.activity).stalls + 1);
    if (ns >= loss.tuning.clear_growth * first.ns) {
      AddCallFacts({loss.slow, &loss.fast}, *function, loss.part, diagnosis.facts);
    }
  }
  // Slow calls keep the host from running ahead, and cudaFree waits: either way, what the host did
  // beside the GPU comes into view.
  if (first.more_often && loss.part == Part::kGpuIdle &&
      (stalls || claim.price_ns > loss.tuning.minor_share * loss.ns)) {
    claim.bound_ns = (stalls ? 1 + loss.tuning.large_growth : 1) * claim.price_ns +
                     loss.fast.activity.code.HiddenNs() + loss.MoreExposedNs({CallKind::kLaunch});
  }
  // A pool that must get its memory anew for each allocation gave it back in a wait.
  if (!first.more_often && diagnosis.remedies[0] == Remedy::kKeepPool) {
    diagnosis.symptom = Symptom::kPoolRelease;
    claim.bound_ns = claim.price_ns + loss.MoreExposedNs({CallKind::kWait});
    claim.confidence = Confidence::kMedium;
  }
  loss.slow.sites->AddSite({loss.slow.activity, &loss.fast.activity}, name, loss.part, diagnosis);
  return claim;
}

std::optional<Observation> InspectApiCalls(const ProcessView& view, const Tuning&) {
  const auto idle_ns = [](const ApiFunction& function) {
    const CallTotals& totals = function.totals;
    const double ns = totals.time.In(Part::kGpuIdle);
    return function.kind == CallKind::kOther && totals.calls >= worth::kCalls &&
                   ns > worth::kCallNs * totals.calls
               ? ns
               : 0;
  };
  const auto most = std::ranges::max_element(view.activity.functions, {}, idle_ns);
  if (most == view.activity.functions.end() || idle_ns(*most) == 0) return std::nullopt;
  Observation seen{{.symptom = Symptom::kMoreCalls,
                    .remedies = {RemedyForCall(most->name)},
                    .subject = most->name},
                   view.ShareOfRun(idle_ns(*most))};
  AddCallFacts({view}, *most, Part::kGpuIdle, seen.diagnosis.facts);
  view.sites->AddSite({view.activity}, most->name, Part::kGpuIdle, seen.diagnosis);
  return seen;
}

}  // namespace

const Detector kApiCallsDetector = {.claim_run = ClaimApiCalls, .inspect_run = InspectApiCalls};

}  // namespace fpprobe::analyzer
