#include "analyzer/explain/host_figures.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {

std::string FormatDataSize(double bytes) {
  constexpr double kThousand = 1000;
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < kThousand - 0.5) return absl::StrFormat("%.3g %s", bytes, unit);
    bytes /= kThousand;
  }
  return FormatCount(bytes) + " TB";
}

std::string FormatCounter(Counter counter, double value) {
  return IsTime(counter) ? FormatTime(value) : FormatCount(value);
}

std::string FormatGrowth(double from, double to) {
  return from > 0 ? absl::StrFormat("%+d%%", std::llround(100 * (to - from) / from)) : "from none";
}

std::string WhenInRun(const Loss& loss) {
  if (loss.slow.run->gpu_busy.empty()) return "";
  switch (loss.part) {
    case Part::kHost:
      return " before the first GPU work";
    case Part::kHostAfter:
      return " after the last GPU work";
    case Part::kWarmUp:
      return " in warm-up and pauses";
    default:
      return " between launches";
  }
}

const HostUsage& UsageAround(const ProcessView& view, Part part) {
  const HostPhases& phases = view.activity.usage;
  if (part == Part::kHost) return phases.before;
  return part == Part::kHostAfter ? phases.after : phases.during;
}

std::string FormatKernelShares(const ProcessView& view) {
  constexpr size_t kMostListed = 2;
  std::vector<std::string> items;
  for (const KernelShare& share : view.kernels) {
    if (items.size() == kMostListed) break;
    items.push_back(absl::StrFormat("%s (%s, %s)", share.profile->short_name,
                                    FormatCountOf(share.launches, "launch", "launches"),
                                    FormatTime(share.ns)));
  }
  const std::string text = absl::StrJoin(items, ", ");
  const auto others = static_cast<double>(view.kernels.size() - items.size());
  return others > 0 ? text + " and " + FormatCountOf(others, "other kernel", "other kernels")
                    : text;
}

const ApiFunction* MostGrownFunction(const Loss& loss, std::initializer_list<CallKind> kinds,
                                     double CallTotals::*figure) {
  const ApiFunction* most = nullptr;
  double growth = 0;
  for (const ApiFunction& function : loss.slow.activity.functions) {
    const double more =
        function.totals.*figure - CounterpartOf(function, loss.fast.activity).*figure;
    if (more <= growth || std::ranges::count(kinds, function.kind) == 0) continue;
    most = &function;
    growth = more;
  }
  return most;
}

}  // namespace fpprobe::analyzer
