#include "analyzer/load/stream_reader.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>
#include <iterator>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/load/count_packets.h"
#include "analyzer/load/lost_data.h"
#include "analyzer/load/ptx_packets.h"
#include "analyzer/load/replay_packets.h"
#include "base/command_title.h"
#include "base/printable.h"
#include "base/secrets.h"
#include "proto/framing.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostRangeNames = 8;

// A column that a packet lacks holds zeros.
template <typename Column>
auto CellOrZero(const Column& column, int row) {
  return row < column.size() ? column.Get(row) : typename Column::value_type{};
}

std::optional<BatchSurvey> SurveyIfSound(std::string_view bytes, const Subjects& subjects) {
  if (!KindOfBatch(bytes)) return std::nullopt;
  try {
    return SurveyBatch(bytes, subjects);
  } catch (const InvalidTrace&) {
    return std::nullopt;
  }
}

}  // namespace

bool StreamReader::Add(std::string_view bytes, uint64_t offset) {
  const Subjects& subjects = recording_.events.subjects();
  if (const auto survey = has_header_ ? SurveyIfSound(bytes, subjects) : std::nullopt) {
    AddBatch(bytes, *survey, offset);
    return true;
  }
  // For a batch that got here, libprotobuf is the judge of whether it is damaged.
  if (!packet_.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return false;
  Require(has_header_ != packet_.has_header(), "a stream must have one header, at its start");
  if (packet_.has_launches() || packet_.has_transfers() || packet_.has_api_calls() ||
      packet_.has_spans()) {
    packet_.DiscardUnknownFields();
    const std::string usual = packet_.SerializeAsString();
    AddBatch(usual, SurveyBatch(usual, subjects), std::nullopt);
  } else {
    AddPacket(packet_);
  }
  return true;
}

void StreamReader::AddBatch(std::string_view bytes, const BatchSurvey& survey,
                            std::optional<uint64_t> offset) {
  for (const uint32_t id : survey.new_call_ids) {
    if (calls_by_name_id_.contains(id)) continue;
    calls_by_name_id_[id] = {NameOf(id), TraitsOfCall(NameOf(id))};
    recording_.events.subjects().calls.Add(id);
  }
  recording_.end_ns = std::max(recording_.end_ns, survey.last_end_ns);
  std::ranges::copy(survey.read_backs, std::back_inserter(recording_.read_backs));
  recording_.events.Add(bytes, survey, offset);
}

void StreamReader::AddPacket(const Packet& packet) {
  switch (packet.body_case()) {
    case Packet::kHeader:
      return AddHeader(packet.header());
    case Packet::kDevice:
      return AddDevice(packet.device());
    case Packet::kFunction:
      return AddFunction(packet.function());
    case Packet::kLaunchConfig:
      return AddConfig(packet.launch_config());
    case Packet::kUntracedLaunches:
      return untraced_.Add(packet.untraced_launches(), recording_);
    case Packet::kProbeCounts:
    case Packet::kSampledCounts:
      return AddProbe(packet);
    case Packet::kProbeRefusal:
      return AddRefusal(packet.probe_refusal());
    case Packet::kReplay:
      return AddReplay(packet.replay(), ReplaysOf(packet.replay().function_id()));
    case Packet::kReplayRefusal:
      return AddReplayRefusal(packet.replay_refusal(),
                              ReplaysOf(packet.replay_refusal().function_id()));
    case Packet::kPtxOperations:
      return AddPtx(packet.ptx_operations());
    case Packet::kPtxCounts:
      return AddPtx(packet.ptx_counts());
    case Packet::kHostCounters:
      return recording_.host_readings.Add(packet.host_counters());
    case Packet::kName:
      names_[packet.name().id()] = Printable(packet.name().text());
      return;
    case Packet::kCallSite:
      return sites_.Add(packet.call_site(), std::bind_front(&StreamReader::NameOf, this),
                        recording_);
    case Packet::kCallSamples:
      return sites_.Add(packet.call_samples(), recording_);
    case Packet::kOriginSamples:
      return sites_.Add(packet.origin_samples());
    case Packet::kRanges:
      return AddRanges(packet.ranges());
    case Packet::kTestMark:
      return AddTestMark(packet.test_mark());
    case Packet::kPcSamples:
      return AddPcSamples(packet.pc_samples());
    case Packet::kClockSample:
      return AddClock(packet.clock_sample());
    case Packet::kHostPace:
      return AddPace(packet.host_pace());
    case Packet::kLibraries:
      return AddLibraries(packet.libraries());
    case Packet::kLoss:
      losses_[Printable(packet.loss().name())] += packet.loss().count();
      recording_.run.has_unreported_work |= packet.loss().name() == "unreported_conditional_nodes";
      recording_.lost_pc_samples |= IsLossOfPcSamples(packet.loss().name());
      return;
    case Packet::kNotice:
      notices_.push_back(Printable(packet.notice().text()));
      return;
    case Packet::kEnd:
      Stretch(packet.end().time_ns(), 0);
      recording_.run.complete = true;
      if (packet.end().has_exit_status()) recording_.run.exit = {packet.end().exit_status()};
      return;
    case Packet::kCommandExit:
      return AddCommandExit(packet.command_exit());
    default:
      return;
  }
}

std::vector<std::string> StreamReader::Complaints() const {
  std::vector<std::string> complaints;
  complaints.reserve(notices_.size() + losses_.size());
  for (const std::string& notice : notices_) complaints.push_back("the recorder said: " + notice);
  for (const auto& [name, count] : losses_) complaints.push_back(DescribeLoss(name, count));
  return complaints;
}

Recording StreamReader::Take() {
  for (auto& [kernel, counts] : counts_) {
    recording_.kernels[kernel].counts = std::make_shared<Counts>(std::move(counts));
  }
  for (auto& [kernel, samples] : samples_) {
    recording_.kernels[kernel].samples = std::make_shared<Samples>(std::move(samples));
  }
  for (auto& [kernel, ptx] : ptx_) {
    KernelRun& run = recording_.kernels[kernel];
    if (ptx.counts.launches > 0) run.ptx = std::make_shared<PtxRun>(std::move(ptx));
    if (gpus_.size() == 1) run.gpu = gpus_.begin()->second;
  }
  for (auto& [kernel, replays] : replays_) {
    // The recorder ended the process itself, and the variant says why.
    recording_.run.complete |= std::ranges::any_of(replays.launches, &ReplayedLaunch::IsFatal);
    KernelRun& run = recording_.kernels[kernel];
    run.replays = std::make_shared<KernelReplays>(std::move(replays));
    if (gpus_.size() == 1) run.gpu = gpus_.begin()->second;
  }
  // By id and not by first use, so that the order of records doesn't break ties between calls.
  Numbering& calls = recording_.events.subjects().calls = {};
  for (auto& [id, call] : calls_by_name_id_) {
    calls.Add(id);
    recording_.call_names.push_back(std::move(call));
  }
  sites_.AddOriginsTo(recording_);
  recording_.events.Seal();
  std::ranges::sort(recording_.read_backs);
  std::ranges::sort(recording_.ranges);
  untraced_.AddEstimatesTo(recording_);
  std::ranges::stable_sort(recording_.probes, {}, &RecordedProbe::time_ns);
  std::ranges::sort(recording_.site_samples, {}, &SiteSample::time_ns);
  std::ranges::sort(recording_.pace, {}, &PaceSample::time_ns);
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
  run.replaying = header.mode() == MODE_REPLAY;
  run.timed = header.mode() != MODE_COUNT && !run.replaying;
  if (header.has_rank()) run.rank = header.rank();
  if (header.has_run_id()) run.run_id = header.run_id();
  // Not every recorder has hidden the secrets.
  const std::vector<std::string> words(header.command_line().begin(), header.command_line().end());
  const std::vector<std::string> hidden = HideSecrets(words);
  std::ranges::transform(hidden, std::back_inserter(run.command), Printable);
  open_title_ = TitleOfCommand(words);
  hidden_title_ = TitleOfCommand(hidden);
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
      {kernel->name.mangled, kernel->code_hash, kernel->registers}, recording_.kernels.size());
  if (is_new)
    recording_.kernels.push_back({.kernel = kernel, .module_hash = function.module_hash()});
  Require(kernel_by_id_.emplace(function.id(), entry->second).second,
          "a function's id is defined twice");
}

KernelReplays& StreamReader::ReplaysOf(uint32_t function_id) {
  Require(recording_.run.replaying, "it tells of a replay, and the trace is of another mode");
  return replays_[KernelIndex(function_id)];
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
  Require(recording_.events.subjects().configs.Add(config.id()) == recording_.configs.size(),
          "a launch configuration's id is defined twice");
  recording_.configs.push_back({kernel, config.device_id(), ReadShape(config), config.probed(),
                                config.sampling_twin(), config.in_graph()});
  KernelRun& run = recording_.kernels[kernel];
  (config.in_graph() ? run.launched_in_graphs : run.launched_directly) = true;
  // A GPU that the recorder couldn't query stays unknown.
  run.gpu = gpus_[config.device_id()];
  if (config.sm_count() != 0) run.gpu.sm_count = config.sm_count();
}

Interval StreamReader::Stretch(uint64_t start_ns, uint64_t duration_ns) {
  const Interval interval = CheckedInterval(start_ns, duration_ns);
  recording_.end_ns = std::max(recording_.end_ns, interval.end_ns());
  return interval;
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
  if (mark.has_time_ns()) {
    recording_.test_marks[Stretch(mark.time_ns(), 0).start_ns] = Printable(mark.name());
    return;
  }
  // Not every recorder says which names are commands. Such a name is the process's own command,
  // or a wrapper's. pytest's names have "::", and their parameters may look like anything.
  static const RE2 kLikeCommand(R"(^[^ :]+(?: [^ :]+)*? (?:--?\w|\w+=|\S+:\S+@))");
  std::string name = mark.name();
  const size_t own =
      open_title_.find(' ') == std::string::npos ? std::string::npos : name.find(open_title_);
  if (own != std::string::npos) name.replace(own, open_title_.size(), hidden_title_);
  Run& run = recording_.run;
  const bool is_command = mark.has_is_command() ? mark.is_command() : own != std::string::npos;
  if (is_command || (!mark.has_is_command() && RE2::PartialMatch(name, kLikeCommand))) {
    static const RE2 kLogin(R"([^\s=]+:\S+@)");
    name = HideSecretsInLine(name);
    // What is left of a URL without its folders.
    RE2::GlobalReplace(&name, kLogin, "***@");
  }
  run.test = Printable(name);
  if (is_command) run.test_command = {run.test};
}

void StreamReader::AddCommandExit(const CommandExit& exit) {
  if (!exit.has_exit_status() && exit.signal() == 0) return;
  recording_.run.command_exit = {exit.exit_status(), exit.signal()};
}

void StreamReader::AddClock(const ClockSample& sample) {
  recording_.clocks.push_back({CheckedTime(sample.time_ns()), sample.device_id(),
                               sample.sm_clock_mhz(), sample.throttle_reasons()});
}

void StreamReader::AddPace(const HostPace& pace) {
  RequireEqualColumns(pace.time_delta_ns(), pace.chain_ns(), pace.wide_ns());
  uint64_t time_ns = 0;
  for (int i = 0; i < pace.time_delta_ns_size(); ++i) {
    time_ns += static_cast<uint64_t>(pace.time_delta_ns(i));
    // A coarse clock may not have ticked.
    if (pace.chain_ns(i) == 0 || pace.wide_ns(i) == 0) continue;
    recording_.pace.push_back({CheckedTime(time_ns), static_cast<double>(pace.chain_ns(i)),
                               static_cast<double>(pace.wide_ns(i))});
  }
}

void StreamReader::AddLibraries(const Libraries& libraries) {
  std::vector<std::string>& names = recording_.platform->libraries;
  for (const std::string& path : libraries.path()) {
    names.push_back(Printable(path.substr(path.rfind('/') + 1)));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

void StreamReader::AddProbe(const Packet& packet) {
  const ProbeCounts& counts = CountsIn(packet);
  const size_t kernel = KernelIndex(counts.function_id());
  KernelRun& run = recording_.kernels[kernel];
  if (!run.kernel->code) {
    run.not_probed.insert("its counts can't be read without its machine code");
    return;
  }
  AddCounts(packet, *run.kernel->code, counts_[kernel]);
  if (!counts.has_first_launch_ns()) return;
  recording_.probes.push_back(
      {kernel, CheckedTime(counts.first_launch_ns()), packet.SerializeAsString()});
  if (counts.launches() != 1) return;
  recording_.issues_by_probe[kernel].emplace(recording_.probes.back().time_ns, IssuesIn(counts));
}

void StreamReader::AddPcSamples(const PcSamples& samples) {
  const size_t kernel = KernelIndex(samples.function_id());
  const std::optional<sass::KernelCode>& code = recording_.kernels[kernel].kernel->code;
  const auto name_of = [this](uint32_t name_id) { return NameOf(name_id); };
  if (code) AddSamples(samples, *code, name_of, samples_[kernel]);
}

void StreamReader::AddPtx(const PtxOperations& operations) {
  const uint32_t id = operations.function_id();
  if (recording_.run.replaying) ReplaysOf(id);
  has_kernels_ptx_[id] = ReadPtxOperations(operations, ptx_[KernelIndex(id)]);
}

void StreamReader::AddPtx(const PtxCounts& counts) {
  const auto known = has_kernels_ptx_.find(counts.function_id());
  Require(known != has_kernels_ptx_.end(), "it counts PTX operations that were never listed");
  if (known->second) AddPtxCounts(counts, ptx_[KernelIndex(counts.function_id())]);
}

void StreamReader::AddRefusal(const ProbeRefusal& refusal) {
  if (recording_.run.replaying) ReplaysOf(refusal.function_id());
  KernelRun& run = recording_.kernels[KernelIndex(refusal.function_id())];
  (refusal.values_only() ? run.values_not_checked : run.not_probed)
      .insert(Printable(refusal.reason()));
}

}  // namespace fpprobe::analyzer
