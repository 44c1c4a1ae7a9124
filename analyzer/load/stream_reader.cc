#include "analyzer/load/stream_reader.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/load/invalid_trace.h"
#include "proto/framing.h"

namespace fpprobe::analyzer {
namespace {

// Far beyond any real trace (the year 2116, and 13 days), and low enough that sums can't overflow.
constexpr uint64_t kLatestNs = uint64_t{1} << 62;
constexpr uint64_t kLongestNs = uint64_t{1} << 50;

// A scalar, a flag or a few of them.
constexpr uint64_t kLargestReadBackBytes = 256;
constexpr size_t kMostRangeNames = 8;

Route RouteOf(TransferKind kind, uint64_t bytes) {
  switch (kind) {
    case TRANSFER_KIND_HOST_TO_DEVICE:
      return Route::kToDevice;
    case TRANSFER_KIND_DEVICE_TO_HOST:
      return bytes <= kLargestReadBackBytes ? Route::kReadBack : Route::kToHost;
    case TRANSFER_KIND_DEVICE_TO_DEVICE:
      return Route::kOnDevice;
    case TRANSFER_KIND_MEMSET:
      return Route::kMemset;
    case TRANSFER_KIND_MIGRATION_TO_DEVICE:
    case TRANSFER_KIND_MIGRATION_TO_HOST:
      return Route::kMigration;
    default:
      return Route::kElsewhere;
  }
}

// A column that a packet lacks holds zeros.
template <typename Column>
auto CellOrZero(const Column& column, int row) {
  return row < column.size() ? column.Get(row) : typename Column::value_type{};
}

int64_t CheckedTime(uint64_t time_ns) {
  Require(time_ns < kLatestNs, "it holds an impossible time");
  return static_cast<int64_t>(time_ns);
}

}  // namespace

void StreamReader::Add(const Packet& packet) {
  Require(has_header_ != packet.has_header(), "a stream must have one header, at its start");
  switch (packet.body_case()) {
    case Packet::kHeader:
      return AddHeader(packet.header());
    case Packet::kDevice:
      return AddDevice(packet.device());
    case Packet::kFunction:
      return AddFunction(packet.function());
    case Packet::kLaunchConfig:
      return AddConfig(packet.launch_config());
    case Packet::kLaunches:
      return AddLaunches(packet.launches());
    case Packet::kTransfers:
      return AddTransfers(packet.transfers());
    case Packet::kSpans:
      return AddSpans(packet.spans());
    case Packet::kProbeCounts:
      return AddProbe(packet.probe_counts());
    case Packet::kProbeRefusal:
      return AddRefusal(packet.probe_refusal());
    case Packet::kHostCounters:
      return recording_.host_readings.Add(packet.host_counters());
    case Packet::kName:
      names_[packet.name().id()] = Printable(packet.name().text());
      return;
    case Packet::kApiCalls:
      return AddCalls(packet.api_calls());
    case Packet::kCallSite:
      return AddSite(packet.call_site());
    case Packet::kCallSamples:
      return AddSiteSamples(packet.call_samples());
    case Packet::kRanges:
      return AddRanges(packet.ranges());
    case Packet::kTestMark:
      return AddTestMark(packet.test_mark());
    case Packet::kPcSamples:
      return AddPcSamples(packet.pc_samples());
    case Packet::kClockSample:
      return AddClock(packet.clock_sample());
    case Packet::kLibraries:
      return AddLibraries(packet.libraries());
    case Packet::kLoss:
      losses_[Printable(packet.loss().name())] += packet.loss().count();
      return;
    case Packet::kNotice:
      notices_.push_back(Printable(packet.notice().text()));
      return;
    case Packet::kEnd:
      Stretch(packet.end().time_ns(), 0);
      recording_.run.complete = true;
      return;
    default:
      return;
  }
}

std::vector<std::string> StreamReader::Complaints() const {
  std::vector<std::string> complaints;
  complaints.reserve(notices_.size() + losses_.size());
  for (const std::string& notice : notices_) complaints.push_back("the recorder said: " + notice);
  for (const auto& [name, count] : losses_) {
    complaints.push_back(
        absl::StrFormat("the recorder lost or skipped data: %s = %d", name, count));
  }
  return complaints;
}

Recording StreamReader::Take() {
  for (auto& [kernel, counts] : counts_) {
    recording_.kernels[kernel].counts = std::make_shared<Counts>(std::move(counts));
  }
  for (auto& [kernel, samples] : samples_) {
    recording_.kernels[kernel].samples = std::make_shared<Samples>(std::move(samples));
  }
  recording_.events.Seal();
  std::ranges::sort(recording_.read_backs);
  std::ranges::sort(recording_.ranges);
  std::ranges::stable_sort(recording_.probes, {}, &RecordedProbe::time_ns);
  std::ranges::sort(recording_.site_samples, {}, &SiteSample::time_ns);
  std::ranges::sort(recording_.clocks, {}, &ClockReading::time_ns);
  return std::move(recording_);
}

void StreamReader::AddHeader(const Header& header) {
  if (header.format_version() > framing::kFormatVersion) {
    throw InvalidTrace(absl::StrFormat(
        "it is in trace format %d, and this analyzer reads up to %d: use a newer fpprobe",
        header.format_version(), framing::kFormatVersion));
  }
  has_header_ = true;
  Run& run = recording_.run;
  run.label = Printable(header.label());
  run.build_id = Printable(header.build_id());
  run.host = Printable(header.host_name());
  *recording_.platform = {.executable = Printable(header.executable()),
                          .cpu_model = Printable(header.cpu_model()),
                          .driver_version = header.driver_version()};
  recording_.nvtx_from_start = header.nvtx_from_start();
  run.timed = header.mode() != MODE_COUNT;
  if (header.has_rank()) run.rank = header.rank();
  if (header.has_run_id()) run.run_id = header.run_id();
  for (const std::string& word : header.command_line()) run.command.push_back(Printable(word));
  for (const Variable& variable : header.environment()) {
    run.environment[Printable(variable.name())] = Printable(variable.value());
  }
  const uint64_t start_ns =
      header.process_start_ns() != 0 ? header.process_start_ns() : header.attach_ns();
  if (start_ns != 0) recording_.start_ns = Stretch(start_ns, 0).start_ns;
}

void StreamReader::AddDevice(const Device& device) {
  recording_.gpu_uuids[device.id()] = absl::BytesToHexString(device.uuid());
  gpus_[device.id()] = {
      .name = Printable(device.name()),
      .limits = {device.compute_capability(), device.max_threads_per_sm(),
                 device.max_blocks_per_sm(), device.registers_per_sm(),
                 device.shared_bytes_per_sm(), device.reserved_shared_bytes_per_block()},
      .sm_count = device.sm_count(),
      .sm_clock_khz = device.sm_clock_khz(),
      .fp32_to_fp64_ratio = device.fp32_to_fp64_ratio(),
      // Two transfers a clock.
      .memory_bytes_per_ns = 2e-6 * device.memory_clock_khz() * device.memory_bus_bits() / 8};
}

void StreamReader::AddFunction(const Function& function) {
  const std::shared_ptr<const Kernel> kernel = pool_.Read(function);
  const auto [entry, is_new] = kernel_by_name_and_code_.try_emplace(
      {kernel->name.mangled, kernel->code_hash}, recording_.kernels.size());
  if (is_new) recording_.kernels.emplace_back().kernel = kernel;
  Require(kernel_by_id_.emplace(function.id(), entry->second).second,
          "a function's id is defined twice");
}

size_t StreamReader::KernelIndex(uint32_t function_id) const {
  const auto found = kernel_by_id_.find(function_id);
  Require(found != kernel_by_id_.end(), "it uses a function that was never defined");
  return found->second;
}

const std::string& StreamReader::NameOf(uint32_t name_id) const {
  const auto found = names_.find(name_id);
  Require(found != names_.end(), "it uses a name that was never defined");
  return found->second;
}

void StreamReader::AddConfig(const LaunchConfig& config) {
  const size_t kernel = KernelIndex(config.function_id());
  Require(config_by_id_.emplace(config.id(), recording_.configs.size()).second,
          "a launch configuration's id is defined twice");
  recording_.configs.push_back(
      {kernel, config.device_id(), ReadShape(config), config.probed(), config.in_graph()});
  // A GPU that the recorder couldn't query stays unknown.
  recording_.kernels[kernel].gpu = gpus_[config.device_id()];
}

Interval StreamReader::Stretch(uint64_t start_ns, uint64_t duration_ns) {
  Require(duration_ns < kLongestNs, "it holds an impossible time");
  const Interval interval{CheckedTime(start_ns), static_cast<int64_t>(duration_ns)};
  recording_.end_ns = std::max(recording_.end_ns, interval.end_ns());
  return interval;
}

void StreamReader::AddLaunches(const Launches& launches) {
  RequireEqualColumns(launches.config_id(), launches.start_delta_ns(), launches.duration_ns());
  uint64_t start_ns = 0;
  Event event{.kind = Event::Kind::kLaunch};
  for (int i = 0; i < launches.config_id_size(); ++i) {
    start_ns += static_cast<uint64_t>(launches.start_delta_ns(i));
    const auto found = config_by_id_.find(launches.config_id(i));
    Require(found != config_by_id_.end(), "it uses a launch configuration that was never defined");
    const uint64_t duration_ns = launches.duration_ns(i);
    event.time = duration_ns == 0 ? Interval{} : Stretch(start_ns, duration_ns);
    event.subject = found->second;
    event.lane = CellOrZero(launches.stream(), i);
    event.correlation += static_cast<uint32_t>(CellOrZero(launches.correlation_delta(), i));
    recording_.events.Add(event);
  }
}

void StreamReader::AddTransfers(const Transfers& transfers) {
  RequireEqualColumns(transfers.kind(), transfers.start_delta_ns(), transfers.duration_ns());
  uint64_t start_ns = 0;
  Event event{.kind = Event::Kind::kTransfer};
  for (int i = 0; i < transfers.kind_size(); ++i) {
    start_ns += static_cast<uint64_t>(transfers.start_delta_ns(i));
    event.correlation += static_cast<uint32_t>(CellOrZero(transfers.correlation_delta(), i));
    if (transfers.duration_ns(i) == 0) continue;
    event.time = Stretch(start_ns, transfers.duration_ns(i));
    event.bytes = CellOrZero(transfers.bytes(), i);
    event.lane = CellOrZero(transfers.stream(), i);
    event.pageable = CellOrZero(transfers.pageable(), i);
    const Route route = RouteOf(transfers.kind(i), event.bytes);
    event.subject = static_cast<uint32_t>(route);
    if (route == Route::kReadBack) recording_.read_backs.push_back(event.correlation);
    recording_.events.Add(event);
  }
}

void StreamReader::AddCalls(const ApiCalls& calls) {
  RequireEqualColumns(calls.name_id(), calls.start_delta_ns(), calls.duration_ns());
  uint64_t start_ns = 0;
  Event event{.kind = Event::Kind::kCall};
  for (int i = 0; i < calls.name_id_size(); ++i) {
    start_ns += static_cast<uint64_t>(calls.start_delta_ns(i));
    const auto [entry, is_new] =
        call_by_name_id_.try_emplace(calls.name_id(i), recording_.call_names.size());
    if (is_new) {
      const std::string& name = NameOf(calls.name_id(i));
      recording_.call_names.push_back({name, TraitsOfCall(name)});
    }
    event.time = Stretch(start_ns, calls.duration_ns(i));
    event.subject = entry->second;
    event.lane = CellOrZero(calls.thread(), i);
    event.correlation += static_cast<uint32_t>(CellOrZero(calls.correlation_delta(), i));
    recording_.events.Add(event);
  }
}

void StreamReader::AddSpans(const Spans& spans) {
  RequireEqualColumns(spans.kind(), spans.start_delta_ns(), spans.duration_ns());
  uint64_t start_ns = 0;
  for (int i = 0; i < spans.kind_size(); ++i) {
    start_ns += static_cast<uint64_t>(spans.start_delta_ns(i));
    if (spans.duration_ns(i) == 0 || spans.kind(i) == SPAN_KIND_UNSPECIFIED) continue;
    recording_.events.Add({.kind = Event::Kind::kSpan,
                           .time = Stretch(start_ns, spans.duration_ns(i)),
                           .subject = static_cast<uint32_t>(spans.kind(i))});
  }
}

void StreamReader::AddRanges(const Ranges& ranges) {
  if (wanted_range_.empty() && !keeps_timeline_) return;
  RequireEqualColumns(ranges.name_id(), ranges.start_delta_ns(), ranges.duration_ns());
  uint64_t start_ns = 0;
  for (int i = 0; i < ranges.name_id_size(); ++i) {
    start_ns += static_cast<uint64_t>(ranges.start_delta_ns(i));
    const std::string& name = NameOf(ranges.name_id(i));
    if (keeps_timeline_) {
      const uint32_t domain = CellOrZero(ranges.domain_name_id(), i);
      recording_.range_labels.try_emplace(ranges.name_id(i), name);
      if (domain != 0) recording_.range_labels.try_emplace(domain, NameOf(domain));
      recording_.all_ranges.push_back({Stretch(start_ns, ranges.duration_ns(i)),
                                       CellOrZero(ranges.thread(), i), ranges.name_id(i), domain});
    }
    if (name == wanted_range_) {
      recording_.ranges.push_back(Stretch(start_ns, ranges.duration_ns(i)));
    } else if (recording_.range_names.size() < kMostRangeNames) {
      recording_.range_names.insert(name);
    }
  }
}

void StreamReader::AddTestMark(const TestMark& mark) {
  (mark.has_time_ns() ? recording_.test_marks[Stretch(mark.time_ns(), 0).start_ns]
                      : recording_.run.test) = Printable(mark.name());
}

void StreamReader::AddSite(const CallSite& site) {
  const auto text = [&](uint32_t name_id) { return name_id == 0 ? "" : NameOf(name_id); };
  auto frames = std::make_shared<std::vector<StackFrame>>();
  for (const fpprobe::Frame& frame : site.frame()) {
    frames->push_back({text(frame.module_name_id()), text(frame.build_id_name_id()), frame.offset(),
                       text(frame.symbol_name_id())});
  }
  site_by_id_[site.id()] = recording_.sites.size();
  recording_.sites.push_back({NameOf(site.name_id()), std::move(frames)});
}

void StreamReader::AddSiteSamples(const CallSamples& samples) {
  RequireEqualColumns(samples.site_id(), samples.time_delta_ns(), samples.weight_ns());
  uint64_t time_ns = 0;
  for (int i = 0; i < samples.site_id_size(); ++i) {
    time_ns += static_cast<uint64_t>(samples.time_delta_ns(i));
    const auto found = site_by_id_.find(samples.site_id(i));
    Require(found != site_by_id_.end(), "it uses a call site that was never defined");
    recording_.site_samples.push_back(
        {CheckedTime(time_ns), found->second, static_cast<double>(samples.weight_ns(i))});
  }
}

void StreamReader::AddClock(const ClockSample& sample) {
  recording_.clocks.push_back({CheckedTime(sample.time_ns()), sample.device_id(),
                               sample.sm_clock_mhz(), sample.throttle_reasons()});
}

void StreamReader::AddLibraries(const Libraries& libraries) {
  std::vector<std::string>& names = recording_.platform->libraries;
  for (const std::string& path : libraries.path()) {
    names.push_back(Printable(path.substr(path.rfind('/') + 1)));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

void StreamReader::AddProbe(const ProbeCounts& counts) {
  const size_t kernel = KernelIndex(counts.function_id());
  KernelRun& run = recording_.kernels[kernel];
  if (!run.kernel->code) {
    run.not_probed.insert("its counts can't be read without its machine code");
    return;
  }
  AddCounts(counts, *run.kernel->code, counts_[kernel]);
  if (!counts.has_first_launch_ns()) return;
  recording_.probes.push_back(
      {kernel, CheckedTime(counts.first_launch_ns()), counts.SerializeAsString()});
}

void StreamReader::AddPcSamples(const PcSamples& samples) {
  const size_t kernel = KernelIndex(samples.function_id());
  const std::optional<sass::KernelCode>& code = recording_.kernels[kernel].kernel->code;
  const auto name_of = [this](uint32_t name_id) { return NameOf(name_id); };
  if (code) AddSamples(samples, *code, name_of, samples_[kernel]);
}

void StreamReader::AddRefusal(const ProbeRefusal& refusal) {
  KernelRun& run = recording_.kernels[KernelIndex(refusal.function_id())];
  (refusal.values_only() ? run.values_not_checked : run.not_probed)
      .insert(Printable(refusal.reason()));
}

}  // namespace fpprobe::analyzer
