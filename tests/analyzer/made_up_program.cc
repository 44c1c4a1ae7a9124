#include "tests/analyzer/made_up_program.h"

#include <absl/strings/str_cat.h>
#include <zstd.h>

#include <algorithm>
#include <cmath>

#include "proto/framing.h"

namespace fpprobe::analyzer {
namespace {

constexpr int64_t kLaunchCallNs = 4 * kMicro;

void WritePlaceholderCode(const MadeUpLaunch& launch, Code& code) {
  std::string text = absl::StrCat(std::hash<std::string>()(launch.name));
  text.resize(32, launch.code);
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), text.data(), text.size(), 1));
  code.set_compressed_text(frame);
  code.set_text_bytes(text.size());
  code.add_routine()->set_size(text.size());
}

}  // namespace

MadeUpProgram::MadeUpProgram() {
  AddPacket().set_magic(std::string(framing::kMagic));
  AddPacket().mutable_header()->set_format_version(framing::kFormatVersion);
  header().add_command_line("made-up");
  header().set_mode(MODE_TIMING);
  header().set_process_start_ns(now_ns_);
  AddPacket().mutable_device()->set_name("Made-up GPU");
  device().set_uuid("one");
}

uint32_t MadeUpProgram::NameId(const std::string& text) {
  const auto [entry, is_new] = names_.emplace(text, names_.size() + 1);
  if (is_new) {
    Name& name = *AddPacket().mutable_name();
    name.set_id(entry->second);
    name.set_text(text);
  }
  return entry->second;
}

MadeUpProgram& MadeUpProgram::Compute(int64_t ns) {
  now_ns_ += ns;
  return *this;
}

MadeUpProgram& MadeUpProgram::Call(const std::string& function, int64_t ns) {
  const uint32_t name_id = NameId(function);
  ApiCalls& calls = *AddPacket().mutable_api_calls();
  calls.add_name_id(name_id);
  calls.add_start_delta_ns(now_ns_);
  calls.add_duration_ns(ns);
  calls.add_correlation_delta(++correlation_);
  return Compute(ns);
}

int64_t MadeUpProgram::Occupy(uint32_t stream, int64_t ns) {
  last_start_ns_ = std::max(now_ns_, stream_done_ns_[stream]);
  stream_done_ns_[stream] = last_start_ns_ + ns;
  return last_start_ns_;
}

int64_t MadeUpProgram::GpuDoneNs() const {
  int64_t done_ns = now_ns_;
  for (const auto& [stream, ns] : stream_done_ns_) done_ns = std::max(done_ns, ns);
  return done_ns;
}

void MadeUpProgram::Enqueue(const MadeUpLaunch& launch, bool in_graph) {
  const auto [function, new_function] = functions_.emplace(launch.name, functions_.size() + 1);
  if (new_function) {
    Function& packet = *AddPacket().mutable_function();
    packet.set_id(function->second);
    packet.set_name(launch.name);
    WritePlaceholderCode(launch, *packet.mutable_code());
  }
  const auto [config, new_config] = configs_.emplace(
      absl::StrCat(launch.name, " ", launch.blocks, in_graph ? " node" : ""), configs_.size() + 1);
  if (new_config) {
    LaunchConfig& packet = *AddPacket().mutable_launch_config();
    packet.set_id(config->second);
    packet.set_function_id(function->second);
    packet.add_grid(launch.blocks);
    packet.set_in_graph(in_graph);
  }
  Launches& launches = *AddPacket().mutable_launches();
  launches.add_config_id(config->second);
  launches.add_start_delta_ns(Occupy(launch.stream, launch.ns));
  launches.add_duration_ns(launch.ns);
  launches.add_stream(launch.stream);
  launches.add_correlation_delta(correlation_);
  if (origin_ != 0) launches.add_origin_id(origin_);
}

MadeUpProgram& MadeUpProgram::Launch(const MadeUpLaunch& launch) {
  Call("cudaLaunchKernel", launch.call_ns).Enqueue(launch, false);
  return *this;
}

MadeUpProgram& MadeUpProgram::LaunchGraph(const MadeUpLaunch& node, int nodes) {
  Call("cudaGraphLaunch", kLaunchCallNs);
  for (int i = 0; i < nodes; ++i) Enqueue(node, true);
  return *this;
}

MadeUpProgram& MadeUpProgram::Wait(const std::string& function, int64_t extra_ns) {
  return Call(function, GpuDoneNs() - now_ns_ + extra_ns);
}

MadeUpProgram& MadeUpProgram::Copy(TransferKind kind, uint64_t bytes, int64_t ns, bool pageable,
                                   uint32_t stream) {
  if (stream == 0) stream_done_ns_[0] = GpuDoneNs();
  Transfers& transfers = *AddPacket().mutable_transfers();
  transfers.add_kind(kind);
  transfers.add_start_delta_ns(Occupy(stream, ns));
  transfers.add_duration_ns(ns);
  transfers.add_bytes(bytes);
  transfers.add_pageable(pageable);
  transfers.add_correlation_delta(correlation_ + 1);
  if (origin_ != 0) transfers.add_origin_id(origin_);
  return stream == 0 ? Wait("cudaMemcpy") : Call("cudaMemcpyAsync", kLaunchCallNs);
}

MadeUpProgram& MadeUpProgram::Migrate(uint64_t bytes) {
  Transfers& transfers = *AddPacket().mutable_transfers();
  transfers.add_kind(TRANSFER_KIND_MIGRATION_TO_DEVICE);
  transfers.add_start_delta_ns(last_start_ns_ + 1);
  transfers.add_duration_ns(kMicro);
  transfers.add_bytes(bytes);
  return *this;
}

MadeUpProgram& MadeUpProgram::NotePace(double clock, double crowding) {
  HostPace& pace = *AddPacket().mutable_host_pace();
  pace.add_time_delta_ns(now_ns_);
  pace.add_chain_ns(std::llround(2000 * clock));
  pace.add_wide_ns(std::llround(1600 * clock * crowding));
  return *this;
}

MadeUpProgram& MadeUpProgram::Repeat(int times, const std::function<void(MadeUpProgram&)>& body) {
  for (int i = 0; i < times; ++i) body(*this);
  return *this;
}

MadeUpProgram& MadeUpProgram::InRange(const std::string& name,
                                      const std::function<void(MadeUpProgram&)>& body) {
  const int64_t start_ns = now_ns_;
  body(*this);
  const uint32_t name_id = NameId(name);
  Ranges& ranges = *AddPacket().mutable_ranges();
  ranges.add_name_id(name_id);
  ranges.add_start_delta_ns(start_ns);
  ranges.add_duration_ns(now_ns_ - start_ns);
  return *this;
}

MadeUpProgram& MadeUpProgram::MarkTest(const std::string& name) {
  TestMark& mark = *AddPacket().mutable_test_mark();
  mark.set_time_ns(now_ns_);
  mark.set_name(name);
  return *this;
}

std::string MadeUpProgram::Bytes() const {
  Trace end;
  end.add_packet()->mutable_end()->set_time_ns(GpuDoneNs());
  return trace_.SerializeAsString() + end.SerializeAsString();
}

Report Compare(const MadeUpProgram& a, const MadeUpProgram& b) {
  Report report = ReportOn({a.Bytes(), b.Bytes()});
  ExpectMirrored(report, ReportOn({b.Bytes(), a.Bytes()}));
  return report;
}

}  // namespace fpprobe::analyzer
