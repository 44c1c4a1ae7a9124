// synchronization: the host waits for the GPU more often, or work that overlapped takes turns.
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include "analyzer/causes/loss.h"

namespace fpprobe::analyzer {
namespace {

double StallsIn(const ProcessView& view) { return StallsOf(view.activity); }

// The host's work that ran beside the GPU's.
double OverlappedHostNs(const ProcessView& view, const Tuning& tuning) {
  const CallTotals launches = view.activity.Calls(CallKind::kLaunch);
  return view.activity.code.HiddenNs() + view.activity.Calls(CallKind::kOther).time.HiddenNs() +
         std::min(launches.time.HiddenNs(), tuning.most_launch_ns * launches.calls);
}

double OverlappedCopiesNs(const ProcessView& view) {
  return std::max(0.0, view.activity.HostCopies().ns - view.PartNs(Part::kCopies));
}

Diagnosis DiagnoseBlocking(const ProcessViews& views) {
  return {
      Symptom::kLaunchBlocking,
      {views.Of(Metric::kLaunches, [](const ProcessView& view) { return view.activity.launches; })},
      {Remedy::kUnsetBlocking}};
}

Diagnosis DiagnoseWaitsIn(const ProcessViews& views, const ApiFunction& function) {
  const bool reads_back = function.kind == CallKind::kReadBack;
  Diagnosis diagnosis{.symptom = reads_back ? Symptom::kReadBacks : Symptom::kWaits,
                      .facts = {views.Of(Metric::kWaits, StallsIn)},
                      .remedies = {reads_back ? Remedy::kKeepOnGpu : Remedy::kWaitLess},
                      .subject = function.name};
  SiteResolver& sites = *views.slow.sites;
  if (!reads_back || !sites.AddTransferSites(ActivitiesOf(views), {Route::kReadBack}, diagnosis)) {
    sites.AddSite(ActivitiesOf(views), function.name, Part::kGpuIdle, diagnosis);
  }
  if (!diagnosis.callers.empty() && !diagnosis.callers[0].path->operation.empty()) {
    diagnosis.subject = diagnosis.callers[0].path->operation;
  }
  return diagnosis;
}

constexpr const char* kConnectionsVariable = "CUDA_DEVICE_MAX_CONNECTIONS";

// The queues from the host to the GPU, among which the driver shares out the streams.
int ConnectionsOf(const ProcessView& view) {
  constexpr int kDriversDefault = 8;
  const auto found = view.run->environment.find(kConnectionsVariable);
  int connections = 0;
  return found != view.run->environment.end() && absl::SimpleAtoi(found->second, &connections) &&
                 connections > 0
             ? connections
             : kDriversDefault;
}

// A copy or memset without a stream, which the slow side calls more often.
const ApiFunction* AddedDefaultStreamCall(const Loss& loss) {
  for (const ApiFunction& function : loss.slow.activity.functions) {
    if (function.kind == CallKind::kCopy && !absl::StrContains(function.name, "Async") &&
        CallsMoreOften(function, loss.slow.activity, loss.fast.activity)) {
      return &function;
    }
  }
  return nullptr;
}

// Streams that are all still there take turns. This names the variable or call that makes them.
void NameSerialiser(const Loss& loss, Diagnosis& diagnosis) {
  if (ConnectionsOf(loss.slow) <
      std::min<double>(ConnectionsOf(loss.fast), loss.slow.activity.streams)) {
    const auto value = [](const ProcessView& view) { return std::to_string(ConnectionsOf(view)); };
    diagnosis.facts.push_back(loss.Of(Metric::kVariable, value, kConnectionsVariable));
    diagnosis.remedies = {Remedy::kMoreConnections};
  } else if (const ApiFunction* function = AddedDefaultStreamCall(loss)) {
    const auto calls = [&](const ProcessView& view) {
      return CounterpartOf(*function, view.activity).calls;
    };
    diagnosis.facts.push_back(loss.Of(Metric::kApiCalls, calls, function->name));
    diagnosis.remedies = {Remedy::kAsynchronousCalls};
    loss.slow.sites->AddSite({loss.slow.activity, &loss.fast.activity}, function->name,
                             Part::kGpuIdle, diagnosis);
  }
}

Claim ClaimOfWaits(const Loss& loss) {
  using enum CallKind;
  const Habits& habits = loss.habits;
  const ProcessViews views = {loss.slow, &loss.fast};
  Claim claim{.confidence = Confidence::kHigh};
  if (habits.launch_blocking) {
    claim.diagnosis = DiagnoseBlocking(views);
  } else if (habits.waits) {
    claim.diagnosis = DiagnoseWaitsIn(
        views, *loss.MostGrownFunction({kWait, kPoll, kReadBack, kCopy}, &CallTotals::stalls));
  } else {
    const bool by_streams = habits.fewer_streams || loss.where != Where::kOverlap;
    claim.diagnosis = {
        Symptom::kLostOverlap,
        {loss.Of(Metric::kWaits, StallsIn),
         loss.Of(Metric::kStreams, [](const ProcessView& view) { return view.activity.streams; })},
        {by_streams ? Remedy::kUseStreams : Remedy::kRestoreDependentLaunch}};
    if (!habits.fewer_streams) {
      claim.confidence = Confidence::kMedium;
      if (loss.slow.activity.streams > 1) NameSerialiser(loss, claim.diagnosis);
    }
  }
  return claim;
}

std::optional<Claim> ClaimIdleWaits(const Loss& loss) {
  using enum CallKind;
  const Tuning& tuning = loss.tuning;
  const bool blocking = loss.habits.launch_blocking;
  if (loss.part != Part::kGpuIdle || (!loss.habits.waits && !blocking)) return std::nullopt;
  const auto overlapped_ns = [&](const ProcessView& view) {
    return OverlappedHostNs(view, tuning);
  };
  Claim claim = ClaimOfWaits(loss);
  claim.price_ns = loss.MoreExposedNs({kWait, kPoll, kReadBack});
  // The host's speed varies from run to run, and after a wait all of it shows.
  claim.bound_ns =
      claim.price_ns + loss.MoreExposedNs({kLaunch, kCopy}) + overlapped_ns(loss.fast) +
      tuning.most_restart_ns * (blocking ? loss.slow.activity.launches : loss.More(StallsIn)) +
      tuning.large_growth * loss.fast.activity.code.Behind(Part::kGpuIdle);
  claim.diagnosis.facts.push_back(loss.Of(Metric::kOverlappedHostTime, overlapped_ns));
  return claim;
}

std::optional<Claim> ClaimSynchronization(const Loss& loss) {
  if (loss.where == Where::kGaps) return ClaimIdleWaits(loss);
  if (loss.where != Where::kOverlap && loss.where != Where::kCopies) return std::nullopt;
  const double read_backs_ns = loss.MoreAwaitedReadBackNs();
  // Pageable memory ends overlap by itself.
  const double unhidden_ns =
      loss.habits.pageable ? 0 : std::max(0.0, -loss.More(OverlappedCopiesNs));
  Claim claim = ClaimOfWaits(loss);
  claim.price_ns = loss.where == Where::kOverlap ? loss.ns : read_backs_ns + unhidden_ns;
  if (loss.where == Where::kCopies && unhidden_ns > read_backs_ns) {
    claim.diagnosis.facts.push_back(loss.Of(Metric::kOverlappedCopyTime, OverlappedCopiesNs));
  }
  return claim.price_ns > 0 ? std::optional(claim) : std::nullopt;
}

std::optional<Observation> InspectWaits(const ProcessView& view, const Tuning&) {
  const double idle_ns = view.PartNs(Part::kGpuIdle);
  if (BlocksLaunches(*view.run))
    return Observation{DiagnoseBlocking({view}), view.ShareOfRun(idle_ns)};
  if (view.activity.Waits() < worth::kWaits) return std::nullopt;
  const ApiFunction& most =
      *std::ranges::max_element(view.activity.functions, {},
                                [](const ApiFunction& function) { return function.totals.stalls; });
  // Without them the host could hide no more of its work than the GPU has.
  Observation seen{DiagnoseWaitsIn({view}, most),
                   view.ShareOfRun(std::min(idle_ns, view.PartNs(Part::kGpuWork)))};
  seen.diagnosis.facts.push_back(SlowFact(Metric::kIdleTime, idle_ns));
  return seen;
}

}  // namespace

const Detector kSynchronizationDetector = {.claim_run = ClaimSynchronization,
                                           .inspect_run = InspectWaits};

}  // namespace fpprobe::analyzer
