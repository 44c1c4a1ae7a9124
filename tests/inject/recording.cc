#include "tests/inject/recording.h"

#include <map>
#include <sstream>
#include <stdexcept>

#include "proto/framing.h"

namespace fpprobe::inject {

using test::Quoted;

std::string RecordingTest::HostCommand(const std::string& variables, const std::string& steps) {
  return RecordingCommand(
      variables, Quoted(FPPROBE_FAKE_HOST) + " " + Quoted(FPPROBE_TEST_CUBIN) + " " + steps);
}

std::string RecordingTest::RecordingCommand(const std::string& variables,
                                            const std::string& program) {
  return "env -i CUDA_INJECTION64_PATH=" + Quoted(FPPROBE_LIBRARY) +
         " FPPROBE_CUPTI=" + Quoted(FPPROBE_FAKE_CUDA) +
         " FPPROBE_MODE=timing FPPROBE_OUTPUT=run.pb " + variables + " " + program;
}

std::vector<std::string> RecordingTest::Record(const std::string& variables,
                                               const std::string& steps) {
  const test::ShellResult result = test::RunShell(HostCommand(variables, steps), folder_.path());
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "done\n");
  std::vector<std::string> lines;
  std::istringstream err(result.err);
  for (std::string line; std::getline(err, line);) lines.push_back(line);
  return lines;
}

Recording RecordingTest::Read(const std::string& name) const {
  const std::string bytes = test::ReadWholeFile(folder_ / name);
  Trace trace;
  if (!bytes.starts_with(framing::kMagicPacket) || !trace.ParseFromString(bytes)) {
    throw std::runtime_error(name + " is not a trace");
  }
  Recording out;
  std::map<uint32_t, std::string>& names = out.names;
  std::map<uint32_t, std::string> kernels;
  std::map<uint32_t, fpprobe::LaunchConfig> configs;
  for (const Packet& packet : trace.packet()) {
    if (out.ended || (packet.has_header() && out.header.has_process_id())) {
      throw std::runtime_error(name + " mixes two runs");
    }
    out.ended = packet.has_end();
    out.end = packet.end();
    if (packet.has_header()) out.header = packet.header();
    if (packet.has_name()) names[packet.name().id()] = packet.name().text();
    if (packet.has_device()) out.devices.push_back(packet.device());
    if (packet.has_transfers()) out.transfers.push_back(packet.transfers());
    if (packet.has_notice()) out.notices.push_back(packet.notice().text());
    if (packet.has_probe_refusal()) out.refusals.push_back(packet.probe_refusal().reason());
    if (packet.has_replay_refusal()) {
      out.replay_refusals.push_back(kernels.at(packet.replay_refusal().function_id()) + ": " +
                                    packet.replay_refusal().reason());
    }
    if (packet.has_probe_counts()) out.counts.push_back(packet.probe_counts());
    if (packet.has_sampled_counts()) out.samples.push_back(packet.sampled_counts());
    if (packet.has_loss()) out.losses.push_back(packet.loss());
    if (packet.has_host_counters()) out.host_counters.push_back(packet.host_counters());
    if (packet.has_host_pace()) out.paces.push_back(packet.host_pace());
    if (packet.has_clock_sample()) out.clocks.push_back(packet.clock_sample());
    if (packet.has_pc_samples()) out.pc_samples.push_back(packet.pc_samples());
    if (packet.has_call_site()) out.call_sites[packet.call_site().id()] = packet.call_site();
    if (packet.has_call_samples()) out.call_samples.push_back(packet.call_samples());
    if (packet.has_ranges()) out.ranges.push_back(packet.ranges());
    if (packet.has_launch_config()) configs[packet.launch_config().id()] = packet.launch_config();
    if (packet.has_function()) {
      out.functions.push_back(packet.function());
      kernels[packet.function().id()] = packet.function().name();
    }
    for (const uint32_t id : packet.api_calls().name_id()) out.api_calls.push_back(names.at(id));
    const fpprobe::OriginSamples& origins = packet.origin_samples();
    for (int i = 0; i < origins.origin_id_size(); ++i) {
      out.origin_sites.emplace(origins.origin_id(i), out.call_sites.at(origins.site_id(i)));
    }
    Recording::Launch launch;
    const auto next_launch = [&](const auto& batch, int row, int64_t delta_ns) {
      launch.config = configs.at(batch.config_id(row));
      launch.kernel = kernels.at(launch.config.function_id());
      launch.start_ns += delta_ns;
      launch.correlation += batch.correlation_delta(row);
      launch.origin = batch.origin_id(row);
      return launch;
    };
    const Launches& traced = packet.launches();
    for (int i = 0; i < traced.config_id_size(); ++i) {
      launch.duration_ns = traced.duration_ns(i);
      out.launches.push_back(next_launch(traced, i, traced.start_delta_ns(i)));
    }
    const UntracedLaunches& untraced = packet.untraced_launches();
    for (int i = 0; i < untraced.config_id_size(); ++i) {
      out.untraced_launches.push_back(next_launch(untraced, i, untraced.call_end_delta_ns(i)));
    }
  }
  return out;
}

}  // namespace fpprobe::inject
