// transfers: more bytes or more copies, pageable memory, or managed memory that migrates.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kMigrationAdvice =
    "prefetch with cudaMemPrefetchAsync before the kernels, keep the host from touching the data "
    "between them, or use cudaMalloc";
constexpr const char* kPageableAdvice =
    "allocate host buffers with cudaMallocHost or register them with cudaHostRegister (pin_memory "
    "in PyTorch), and copy with cudaMemcpyAsync";

std::string DescribeTransfers(const TransferTotals& totals) {
  return absl::StrFormat("%s of %s in all, %s",
                         FormatCountOf(totals.count, "transfer", "transfers"),
                         FormatDataSize(totals.bytes), FormatTime(totals.ns));
}

double MovingNs(const ProcessView& view) {
  return view.activity.HostCopies().ns + view.activity.By(Route::kMigration).ns;
}

bool OnlyFaultsShowMigration(const Loss& loss) {
  return loss.habits.migrations && loss.slow.activity.By(Route::kMigration).count == 0;
}

double Growth(const Loss& loss, double TransferTotals::*figure) {
  return loss.slow.activity.HostCopies().*figure /
         std::max(1.0, loss.fast.activity.HostCopies().*figure);
}

Account AccountOfTransfers(const Loss& loss) {
  if (OnlyFaultsShowMigration(loss)) {
    return {.title = "managed memory migrating",
            .evidence = {absl::StrFormat(
                "no migrations were recorded, but %s uses managed memory, and major page faults "
                "went %s",
                loss.slow.side, loss.FromTo([](const ProcessView& view) {
                  return FormatCount(view.activity.usage.whole[Counter::kMajorFaults].value_or(0));
                }))},
            .advice = kMigrationAdvice};
  }
  if (loss.habits.migrations) {
    return {.title = "managed memory migrating",
            .evidence = {"migrated: " + loss.FromTo([](const ProcessView& view) {
              return FormatDataSize(view.activity.By(Route::kMigration).bytes);
            })},
            .advice = kMigrationAdvice};
  }
  constexpr double kAboutAsMany = 1.2;
  Account account{.title = "slower copies to and from the host",
                  .evidence = {"copies: " + loss.FromTo([](const ProcessView& view) {
                    return DescribeTransfers(view.activity.HostCopies());
                  })},
                  .advice =
                      "the same copies took longer: look at other traffic on the bus, and at the "
                      "NUMA node of the host's buffers"};
  if (loss.habits.pageable) {
    account.title = "copies through pageable host memory";
    account.advice = kPageableAdvice;
    account.evidence.push_back("pageable: " + loss.FromTo([](const ProcessView& view) {
      return FormatDataSize(view.activity.HostCopies().pageable_bytes);
    }));
  } else if (CopiesMoreBytes(loss.slow.activity, loss.fast.activity) &&
             (Growth(loss, &TransferTotals::bytes) > kAboutAsMany ||
              Growth(loss, &TransferTotals::count) < kAboutAsMany)) {
    account.title = "more data copied to and from the host";
    account.advice = "keep the data on the GPU between kernels, and copy only what changed";
  } else if (loss.habits.copies) {
    account.title = "more and smaller copies";
    account.advice =
        "gather them into one copy (or cudaMemcpy2D), since each costs microseconds whatever its "
        "size";
  }
  const ApiFunction* function =
      MostGrownFunction(loss, {CallKind::kCopy, CallKind::kReadBack}, &CallTotals::calls);
  if (function != nullptr)
    loss.sites->AddSite(loss.slow.activity, function->name, Part::kGpuIdle, account);
  return account;
}

std::optional<Bid> BidForGapsAtCopies(const Loss& loss) {
  // What the program does round a copy, such as filling a buffer.
  constexpr double kMostHostNsACopy = 20e3;
  // A fault on a managed page stops the host for far longer than the page takes to move.
  constexpr double kMostFaultFactor = 30;
  const Habits& habits = loss.habits;
  if (!habits.Transfers()) return std::nullopt;
  Bid bid{.account = AccountOfTransfers(loss),
          .measured_ns = loss.MoreExposedNs(CallKind::kCopy) +
                         (habits.waits ? 0 : loss.MoreExposedNs(CallKind::kReadBack)),
          .confidence = Confidence::kHigh};
  bid.at_most_ns =
      bid.measured_ns + kMostHostNsACopy * std::max(0.0, loss.More([](const ProcessView& view) {
                          return view.activity.HostCopies().count;
                        }));
  if (habits.migrations) {
    bid.at_most_ns += kMostFaultFactor * loss.More([](const ProcessView& view) {
      return view.activity.By(Route::kMigration).ns;
    });
  }
  // A copy that blocks also brings into view what the host used to do beside the GPU.
  if (loss.part == Part::kGpuIdle && !habits.waits) {
    bid.at_most_ns += loss.fast.activity.code.HiddenNs() + loss.MoreExposedNs(CallKind::kLaunch) +
                      loss.MoreExposedNs(CallKind::kWait);
  }
  return bid;
}

std::optional<Bid> BidForTransfers(const Loss& loss) {
  const bool in_same_code = loss.where == Where::kUnchangedKernels;
  if (OnlyFaultsShowMigration(loss) && (in_same_code || loss.part == Part::kGpuIdle)) {
    return Bid{AccountOfTransfers(loss), 0, loss.ns, Confidence::kMedium};
  }
  switch (loss.where) {
    case Where::kGaps:
      return BidForGapsAtCopies(loss);
    case Where::kCopies: {
      const double read_backs_ns = loss.MoreAwaitedReadBackNs();
      const bool changed = loss.habits.Transfers();
      return Bid{AccountOfTransfers(loss), loss.More(MovingNs) - read_backs_ns,
                 changed ? loss.ns : 0, changed ? Confidence::kHigh : Confidence::kLow};
    }
    case Where::kKernel: {
      const double stalled_ns = loss.More(
          [](const ProcessView& view) { return view.kernels[0].profile->run.migrating_ns; });
      if (stalled_ns <= 0 || (!loss.habits.migrations && stalled_ns < loss.ns / 2))
        return std::nullopt;
      Bid bid{AccountOfTransfers(loss), 0, stalled_ns, Confidence::kHigh};
      bid.account.title = "page faults on managed memory";
      bid.account.advice = kMigrationAdvice;
      bid.account.evidence.push_back("launches during which pages migrate: " +
                                     loss.FromTo([](const ProcessView& view) {
                                       return FormatTime(view.kernels[0].profile->run.migrating_ns);
                                     }));
      return bid;
    }
    case Where::kDeviceTransfers: {
      const TransferTotals slow = loss.slow.activity.DeviceTransfers();
      const TransferTotals fast = loss.fast.activity.DeviceTransfers();
      if (slow.bytes <= fast.bytes && slow.count <= fast.count) return std::nullopt;
      return Bid{{.title = "more memsets and copies within the GPU",
                  .evidence = {"within the GPU: " + loss.FromTo([](const ProcessView& view) {
                    return DescribeTransfers(view.activity.DeviceTransfers());
                  })},
                  .advice = "swap pointers in place of copying, and let the kernel that fills a "
                            "buffer do its clearing"},
                 loss.ns,
                 loss.ns,
                 Confidence::kHigh};
    }
    default:
      return std::nullopt;
  }
}

std::optional<Observation> InspectTransfers(const ProcessView& view, SiteResolver&) {
  // One upload and one download of the data are what any program needs.
  constexpr double kManyCopies = 16;
  constexpr double kMuchData = 32e6;
  const TransferTotals& migrations = view.activity.By(Route::kMigration);
  if (migrations.bytes > kMuchData) {
    double stalled_ns = view.PartNs(Part::kCopies);
    for (const KernelRun& kernel : view.run->kernels) stalled_ns += kernel.migrating_ns;
    return Observation{{.title = "managed memory migrating",
                        .evidence = {DescribeTransfers(migrations)},
                        .advice = kMigrationAdvice},
                       view.ShareOfRun(stalled_ns)};
  }
  const TransferTotals copies = view.activity.HostCopies();
  if (copies.pageable_bytes < kMuchData ||
      copies.count - view.activity.By(Route::kReadBack).count < kManyCopies) {
    return std::nullopt;
  }
  return Observation{
      {.title = FormatDataSize(copies.pageable_bytes) + " copied through pageable host memory",
       .evidence = {DescribeTransfers(copies)},
       .advice = kPageableAdvice},
      view.ShareOfRun(view.PartNs(Part::kCopies) * copies.pageable_bytes / copies.bytes)};
}

}  // namespace

extern const SideCause kTransfers = {"transfers", BidForTransfers, InspectTransfers};

}  // namespace fpprobe::analyzer
