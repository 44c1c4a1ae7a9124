// synchronization: the host waits for the GPU more often, or work that overlapped takes turns.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"

namespace fpprobe::analyzer {
namespace {

// Beyond its time in the call, a wait costs the host's wake-up, a framework's wrapping of the
// value, and a launch into an empty queue with cold caches.
constexpr double kMostRestartNs = 50e3;

constexpr const char* kBlockingAdvice = "unset it: it is for debugging";
constexpr const char* kWaitAdvice =
    "wait once, after the loop or every hundred steps; order dependent work with streams and "
    "events, not on the host";
constexpr const char* kReadBackAdvice =
    "keep the value on the GPU and read it once, after the loop or every hundred steps. In "
    "PyTorch, .item(), float(x), print(x) and 'if x' each read one back";

// The host's work that ran beside the GPU's.
double OverlappedHostNs(const ProcessView& view) {
  // A launch that finds the queue full waits, which is no work.
  constexpr double kLongestLaunchNs = 10e3;
  const CallTotals launches = view.activity.Calls(CallKind::kLaunch);
  return view.activity.code.HiddenNs() + view.activity.Calls(CallKind::kOther).time.HiddenNs() +
         std::min(launches.time.HiddenNs(), kLongestLaunchNs * launches.calls);
}

double OverlappedCopiesNs(const ProcessView& view) {
  return std::max(0.0, view.activity.HostCopies().ns - view.PartNs(Part::kCopies));
}

Account AccountOfWaits(const Loss& loss) {
  if (loss.habits.launch_blocking) {
    return {.title = "CUDA_LAUNCH_BLOCKING=1",
            .evidence = {absl::StrFormat(
                "only %s has it set, so each of its %s waits for its kernel", loss.slow.side,
                FormatCountOf(loss.slow.activity.launches, "launch", "launches"))},
            .advice = kBlockingAdvice};
  }
  if (!loss.habits.waits && !loss.habits.fewer_streams && loss.where == Where::kOverlap) {
    return {.title = "work that overlapped now takes turns",
            .evidence = {"the host waits no more often, and uses as many streams"},
            .advice =
                "look for added dependencies between kernels, or a lost programmatic dependent "
                "launch (cudaLaunchAttributeProgrammaticStreamSerialization)"};
  }
  if (!loss.habits.waits) {
    return {.title = "work that overlapped now takes turns",
            .evidence = {"streams that run kernels: " + loss.FromTo([](const ProcessView& view) {
              return FormatCount(view.activity.streams);
            })},
            .advice =
                "give independent work streams of its own, and keep it out of the legacy default "
                "stream, which waits for all others (nvcc --default-stream per-thread)"};
  }
  const ApiFunction* function = MostGrownFunction(
      loss, {CallKind::kWait, CallKind::kPoll, CallKind::kReadBack, CallKind::kCopy},
      &CallTotals::stalls);
  const bool reads_back = function->kind == CallKind::kReadBack;
  Account account{
      .title = reads_back ? "waiting to read values back from the GPU"
                          : "waiting for the GPU in " + function->name,
      .evidence = {absl::StrFormat(
          "the host waits for its kernels %s times, mostly in %s%s",
          loss.FromTo([](const ProcessView& view) { return FormatCount(StallsOf(view.activity)); }),
          function->name, reads_back ? " of a few bytes" : "")},
      .advice = reads_back ? kReadBackAdvice : kWaitAdvice};
  loss.sites->AddSite(loss.slow.activity, function->name, Part::kGpuIdle, account);
  return account;
}

std::optional<Bid> BidForIdleWaits(const Loss& loss) {
  const bool blocking = loss.habits.launch_blocking;
  if (loss.part != Part::kGpuIdle || (!loss.habits.waits && !blocking)) return std::nullopt;
  // The host's speed varies from run to run, and after a wait all of it shows.
  constexpr double kHostVariation = 0.5;
  const double more_waits =
      blocking ? loss.slow.activity.launches
               : loss.More([](const ProcessView& view) { return StallsOf(view.activity); });
  Bid bid{.account = AccountOfWaits(loss), .confidence = Confidence::kHigh};
  for (const CallKind kind : {CallKind::kWait, CallKind::kPoll, CallKind::kReadBack}) {
    bid.measured_ns += loss.MoreExposedNs(kind);
  }
  bid.at_most_ns = bid.measured_ns + loss.MoreExposedNs(CallKind::kLaunch) +
                   loss.MoreExposedNs(CallKind::kCopy) + OverlappedHostNs(loss.fast) +
                   kMostRestartNs * more_waits +
                   kHostVariation * loss.fast.activity.code.Behind(Part::kGpuIdle);
  bid.account.evidence.push_back(absl::StrFormat(
      "after a wait the GPU idles until the next launch: the host works beside it for %s",
      loss.FromTo([](const ProcessView& view) { return FormatTime(OverlappedHostNs(view)); })));
  return bid;
}

std::optional<Bid> BidForSynchronization(const Loss& loss) {
  if (loss.where == Where::kGaps) return BidForIdleWaits(loss);
  const Habits& habits = loss.habits;
  const Confidence confidence = habits.waits || habits.launch_blocking || habits.fewer_streams
                                    ? Confidence::kHigh
                                    : Confidence::kMedium;
  if (loss.where == Where::kOverlap) {
    Bid bid{AccountOfWaits(loss), loss.ns, loss.ns, confidence};
    bid.account.evidence.push_back(absl::StrFormat(
        "kernels that run side by side in %s do so less in %s", loss.fast.side, loss.slow.side));
    return bid;
  }
  if (loss.where != Where::kCopies) return std::nullopt;
  const double read_backs_ns = loss.MoreAwaitedReadBackNs();
  // Pageable memory ends overlap by itself.
  const double unhidden_ns = habits.pageable ? 0 : std::max(0.0, -loss.More(OverlappedCopiesNs));
  if (read_backs_ns + unhidden_ns <= 0) return std::nullopt;
  Bid bid{AccountOfWaits(loss), read_backs_ns + unhidden_ns, read_backs_ns + unhidden_ns,
          confidence};
  if (unhidden_ns > read_backs_ns) {
    bid.account.evidence.push_back(
        "copies that overlap other work: " +
        loss.FromTo([](const ProcessView& view) { return FormatTime(OverlappedCopiesNs(view)); }));
  }
  return bid;
}

std::optional<Observation> InspectWaits(const ProcessView& view, SiteResolver& sites) {
  constexpr double kManyWaits = 50;
  const Activity& activity = view.activity;
  const double idle_ns = view.PartNs(Part::kGpuIdle);
  if (BlocksLaunches(*view.run)) {
    return Observation{{.title = "CUDA_LAUNCH_BLOCKING=1", .advice = kBlockingAdvice},
                       view.ShareOfRun(idle_ns)};
  }
  if (activity.Waits() < kManyWaits) return std::nullopt;
  const ApiFunction& most = *std::ranges::max_element(
      activity.functions, {}, [](const ApiFunction& function) { return function.totals.stalls; });
  Observation seen{
      {.title = absl::StrFormat("%s waits for the GPU", FormatCount(activity.Waits())),
       .evidence = {absl::StrFormat("mostly in %s; the GPU idles for %s between launches",
                                    most.name, FormatTime(idle_ns))},
       .advice = most.kind == CallKind::kReadBack ? kReadBackAdvice : kWaitAdvice},
      // Without them the host could hide no more of its work than the GPU has.
      view.ShareOfRun(std::min(idle_ns, view.PartNs(Part::kGpuWork)))};
  sites.AddSite(activity, most.name, Part::kGpuIdle, seen.account);
  return seen;
}

}  // namespace

extern const SideCause kSynchronization = {"synchronization", BidForSynchronization, InspectWaits};

}  // namespace fpprobe::analyzer
