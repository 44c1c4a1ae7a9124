// What a process did outside its kernels. Its size doesn't grow with the length of the run.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/model/call_kinds.h"
#include "analyzer/model/host_usage.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

// Host time, by the part of the run in which it lay.
struct HostTime {
  std::array<double, kPartCount> ns = {};

  double In(Part part) const { return ns[static_cast<size_t>(part)]; }
  // While the GPU had work, so that it cost nothing.
  double HiddenNs() const {
    return In(Part::kGpuWork) + In(Part::kFilteredOut) + In(Part::kCopies);
  }
  // What a change in `part` is to be set against: a gap may open because the same host work is no
  // longer hidden, and then the work hasn't grown.
  double Behind(Part part) const { return In(part) + (part == Part::kGpuIdle ? HiddenNs() : 0); }
  void Add(const HostTime& other) {
    for (size_t part = 0; part < kPartCount; ++part) ns[part] += other.ns[part];
  }
};

struct CallTotals {
  double calls = 0;
  double stalls = 0;  // Calls that waited for kernels which no earlier call had waited for.
  HostTime time;      // Where calls overlap, each moment counts for one.

  void Add(const CallTotals& other) {
    calls += other.calls;
    stalls += other.stalls;
    time.Add(other.time);
  }
};

struct ApiFunction {
  std::string name;
  CallKind kind = CallKind::kOther;
  CallTotals totals;
};

struct SampledSite {
  std::string_view function;  // It lies in the texts of `site`.
  std::shared_ptr<const Site> site;
  // Estimates of the time in the function, before the first GPU activity and from then on.
  double early_ns = 0;
  double later_ns = 0;
};

enum class Route : uint8_t {
  kToDevice,
  kToHost,
  kReadBack,   // To the host, and so small that it is made for its value and not for its bytes.
  kElsewhere,  // Between GPUs, or within the host.
  kMigration,
  kOnDevice,  // This and the next are GPU work.
  kMemset,
};
inline constexpr size_t kRouteCount = static_cast<size_t>(Route::kMemset) + 1;
inline bool IsGpuWork(Route route) { return route >= Route::kOnDevice; }

struct TransferTotals {
  double count = 0;
  double bytes = 0;
  double pageable_bytes = 0;
  double ns = 0;  // With no regard to overlap.

  void Add(const TransferTotals& other) {
    count += other.count;
    bytes += other.bytes;
    pageable_bytes += other.pageable_bytes;
    ns += other.ns;
  }
};

// What is so of a whole process, and so of every slice of it.
struct Platform {
  std::string executable;
  std::string cpu_model;
  uint32_t driver_version = 0;
  std::vector<std::string> libraries;  // File names, which carry their versions.
};

struct Activity {
  std::shared_ptr<const Platform> platform = std::make_shared<Platform>();

  std::vector<ApiFunction> functions;  // A copying function may be there under several kinds.
  std::vector<SampledSite> sites;
  HostTime code;  // Outside all API calls.
  std::array<TransferTotals, kRouteCount> transfers;
  std::array<std::vector<SiteTotals>, kRouteCount> transfer_sites;  // Where those are known.

  double launches = 0;
  double graph_launches = 0;  // Those of `launches` that were nodes of a graph.
  double untraced_launches = 0;
  double streams = 0;  // That ran kernels.
  double twin_ns = 0;  // What probes added to launches.
  // From the start of a kernel's first launch to the end of its last.
  std::map<const Kernel*, double> kernel_span_ns;

  HostPhases usage;
  double stated_error_ns = 0;          // Of a time that is the mean of several runs.
  std::optional<double> sm_clock_mhz;  // The mean of the samples during GPU work.
  uint64_t throttle_reasons = 0;       // NVML's bits, of any of those samples.

  const TransferTotals& By(Route route) const { return transfers[static_cast<size_t>(route)]; }
  TransferTotals HostCopies() const;  // With read-backs, and without migrations.
  TransferTotals DeviceTransfers() const;
  CallTotals Calls(CallKind kind) const;
  // Stalls that the program asked for, by waiting or by reading a value back.
  double Waits() const;
  bool UsesManagedMemory() const;
  // As if the run had made `factor` times as many trips round its loop.
  Activity Scaled(double factor) const;
};

}  // namespace fpprobe::analyzer
