#include "analyzer/model/activity.h"

#include <algorithm>

namespace fpprobe::analyzer {

TransferTotals Activity::HostCopies() const {
  TransferTotals sum;
  for (const Route route :
       {Route::kToDevice, Route::kToHost, Route::kReadBack, Route::kElsewhere}) {
    sum.Add(By(route));
  }
  return sum;
}

TransferTotals Activity::DeviceTransfers() const {
  TransferTotals sum = By(Route::kOnDevice);
  sum.Add(By(Route::kMemset));
  return sum;
}

CallTotals Activity::Calls(CallKind kind) const {
  CallTotals sum;
  for (const ApiFunction& function : functions) {
    if (function.kind == kind) sum.Add(function.totals);
  }
  return sum;
}

double Activity::Waits() const {
  return Calls(CallKind::kWait).stalls + Calls(CallKind::kPoll).stalls +
         Calls(CallKind::kReadBack).stalls;
}

bool Activity::UsesManagedMemory() const {
  return By(Route::kMigration).count > 0 ||
         std::ranges::any_of(functions, [](const ApiFunction& function) {
           return function.name.ends_with("Managed");
         });
}

Activity Activity::Scaled(double factor) const {
  Activity scaled = *this;
  const auto scale_time = [&](HostTime& time) {
    for (size_t part = 0; part < kPartCount; ++part) {
      if (IsInLoop(static_cast<Part>(part))) time.ns[part] *= factor;
    }
  };
  // What is done once or twice is set-up.
  const auto scale_count = [&](double& count) { count *= count > 2 ? factor : 1; };
  scale_time(scaled.code);
  for (ApiFunction& function : scaled.functions) {
    scale_time(function.totals.time);
    scale_count(function.totals.calls);
    scale_count(function.totals.stalls);
  }
  for (TransferTotals& totals : scaled.transfers) {
    if (totals.count <= 2) continue;
    totals = {totals.count * factor, totals.bytes * factor, totals.pageable_bytes * factor,
              totals.ns * factor};
  }
  scaled.launches *= factor;
  scaled.graph_launches *= factor;
  scaled.untraced_launches *= factor;
  return scaled;
}

}  // namespace fpprobe::analyzer
