#include <zstd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "proto/fpprobe.pb.h"
#include "tests/fuzz/seeds.h"
#include "tests/support/shell.h"

namespace fpprobe::fuzz {
namespace {

// A zstd frame of one raw block (RFC 8878), so that a change to a byte is a change to the code.
void StoreInTheClear(Code& code) {
  constexpr size_t kLargestBlockBytes = 128 << 10;
  std::string text(code.text_bytes(), '\0');
  if (text.size() > kLargestBlockBytes) return;
  ZSTD_decompress(text.data(), text.size(), code.compressed_text().data(),
                  code.compressed_text().size());
  const size_t last_block = text.size() << 3 | 1;
  const std::string header = {'\x28',
                              '\xb5',
                              '\x2f',
                              '\xfd',
                              /*no flags*/ 0,
                              /*128 KiB*/ 0x38,
                              static_cast<char>(last_block),
                              static_cast<char>(last_block >> 8),
                              static_cast<char>(last_block >> 16)};
  code.set_compressed_text(header + text);
}

void KeepFirstRows(google::protobuf::Message& batch) {
  constexpr int kRows = 12;
  std::vector<const google::protobuf::FieldDescriptor*> columns;
  batch.GetReflection()->ListFields(batch, &columns);
  for (const auto* column : columns) {
    while (column->is_repeated() && batch.GetReflection()->FieldSize(batch, column) > kRows) {
      batch.GetReflection()->RemoveLast(&batch, column);
    }
  }
}

// No sample has tests, ranks or PC samples.
void MakeUpTheRest(Trace& trace) {
  const Packet end = *trace.packet().rbegin();
  trace.mutable_packet()->RemoveLast();
  trace.mutable_packet(1)->mutable_header()->set_rank(0);
  uint64_t time_ns = 0;
  for (const Packet& packet : trace.packet()) {
    if (time_ns == 0 && packet.has_launches()) time_ns = packet.launches().start_delta_ns(0);
  }
  for (const char* name : {"first", "second", ""}) {
    TestMark& mark = *trace.add_packet()->mutable_test_mark();
    mark.set_name(name);
    mark.set_time_ns(time_ns);
    time_ns += (end.end().time_ns() - time_ns) / 16;
  }
  constexpr uint32_t kNameId = 1000;
  Name& name = *trace.add_packet()->mutable_name();
  name.set_id(kNameId);
  name.set_text("selected");
  PcSamples& samples = *trace.add_packet()->mutable_pc_samples();
  samples.set_function_id(1);
  samples.add_address(0);
  samples.add_reason_name_id(kNameId);
  samples.add_samples(1000);
  Ranges& ranges = *trace.add_packet()->mutable_ranges();
  ranges.add_name_id(kNameId);
  ranges.add_start_delta_ns(static_cast<int64_t>(trace.packet(1).header().attach_ns()));
  ranges.add_duration_ns(time_ns - trace.packet(1).header().attach_ns());
  *trace.add_packet() = end;
}

// With made-up Python stacks, and an origin whose samples disagree.
std::string WithCallers(const std::string& bytes) {
  constexpr uint32_t kFirstId = 2000;
  constexpr uint32_t kOrigins = 3;
  Trace trace;
  trace.ParseFromString(bytes);
  const Packet end = *trace.packet().rbegin();
  trace.mutable_packet()->RemoveLast();
  for (Packet& packet : *trace.mutable_packet()) {
    if (packet.has_launches()) packet.mutable_launches()->clear_origin_id();
    for (int i = 0; i < packet.launches().config_id_size(); ++i) {
      packet.mutable_launches()->add_origin_id(kFirstId + i % kOrigins);
    }
  }
  uint32_t id = kFirstId;
  for (const char* text : {"run.py", "site-packages/torch/optim/sgd.py", "step", "aten::mul"}) {
    Name& name = *trace.add_packet()->mutable_name();
    name.set_id(id++);
    name.set_text(text);
  }
  for (uint32_t i = 0; i < kOrigins; ++i) {
    CallSite& site = *trace.add_packet()->mutable_call_site();
    site.set_id(kFirstId + i);
    for (const uint32_t file : {kFirstId + 1, kFirstId}) {
      PythonFrame& frame = *(i == 0 ? site.add_forward_frame() : site.add_python_frame());
      frame.set_file_name_id(file);
      frame.set_function_name_id(kFirstId + 2);
      frame.set_line(i + 1);
    }
    if (i == 0) site.set_backward_name_id(kFirstId + 2);
    site.add_range_name_id(kFirstId + 2);
    site.add_operator_name_id(kFirstId + 3);
    OriginSamples& samples = *trace.add_packet()->mutable_origin_samples();
    samples.add_origin_id(kFirstId + std::min(i, 1U));
    samples.add_site_id(kFirstId + i);
  }
  *trace.add_packet() = end;
  return trace.SerializeAsString();
}

// The same counts, as a sampling twin might have estimated them.
std::string AsSampled(const std::string& bytes) {
  Trace trace;
  trace.ParseFromString(bytes);
  for (Packet& packet : *trace.mutable_packet()) {
    if (packet.launch_config().probed()) packet.mutable_launch_config()->set_sampling_twin(true);
    if (!packet.has_probe_counts()) continue;
    const ProbeCounts exact = packet.probe_counts();
    SampledCounts& sampled = *packet.mutable_sampled_counts();
    *sampled.mutable_estimate() = exact;
    for (int i = 0; i < exact.run_warps_size(); ++i) {
      sampled.add_run_warps_error(exact.run_warps(i) / 100);
      sampled.add_run_snapshots(i % 3 == 0 ? 0 : 20);
    }
    sampled.set_issues_error(1000);
    sampled.set_sampled_operations(1000);
    sampled.set_subnormal_snapshots(1);
  }
  return trace.SerializeAsString();
}

// Made-up replays of the first kernel, in a stream of their own.
std::string AsReplayed(const std::string& bytes) {
  Trace timed;
  timed.ParseFromString(bytes);
  Trace trace;
  Replay replay;
  uint64_t ns = 0;
  for (const Packet& packet : timed.packet()) {
    if (packet.has_magic() || packet.has_header() || packet.has_device() || packet.has_function()) {
      *trace.add_packet() = packet;
    }
    if (packet.has_launches()) ns = *packet.launches().duration_ns().rbegin();
    if (!packet.has_launch_config()) continue;
    replay.set_function_id(packet.launch_config().function_id());
    *replay.mutable_grid() = packet.launch_config().grid();
    *replay.mutable_block() = packet.launch_config().block();
  }
  trace.mutable_packet(1)->mutable_header()->set_mode(MODE_REPLAY);
  trace.mutable_packet(1)->mutable_header()->clear_run_id();
  replay.mutable_original()->add_duration_ns(ns);
  replay.mutable_control()->add_duration_ns(ns);
  for (int kind = EDIT_KIND_DIVISION; kind <= EditKind_MAX; ++kind) {
    Variant& variant = *replay.add_variant();
    variant.add_edit()->set_kind(static_cast<EditKind>(kind));
    variant.add_duration_ns(ns * kind / 4);
    variant.set_registers(32);
    variant.set_local_bytes(0);
    variant.mutable_outputs()->set_values(100);
    variant.mutable_outputs()->set_changed(kind);
    variant.mutable_outputs()->set_new_zeros(kind % 2);
    variant.mutable_outputs()->set_max_relative_error(1e-6);
  }
  replay.mutable_variant()->rbegin()->set_failure(VARIANT_FAILURE_FAULTED);
  *trace.add_packet()->mutable_replay() = replay;
  trace.add_packet()->mutable_replay_refusal()->set_function_id(replay.function_id());
  return trace.SerializeAsString();
}

std::string Shrunk(const std::filesystem::path& path, bool with_the_rest) {
  Trace trace;
  trace.ParseFromString(test::ReadWholeFile(path));
  for (Packet& packet : *trace.mutable_packet()) {
    if (packet.has_launches()) KeepFirstRows(*packet.mutable_launches());
    if (packet.has_api_calls()) KeepFirstRows(*packet.mutable_api_calls());
    if (packet.has_transfers()) KeepFirstRows(*packet.mutable_transfers());
    if (packet.has_spans()) KeepFirstRows(*packet.mutable_spans());
    if (packet.has_call_samples()) KeepFirstRows(*packet.mutable_call_samples());
    if (packet.function().has_code()) StoreInTheClear(*packet.mutable_function()->mutable_code());
  }
  if (with_the_rest) MakeUpTheRest(trace);
  return trace.SerializeAsString();
}

}  // namespace

std::vector<std::string> TraceSeeds() {
  constexpr size_t kLargestSeedBytes = 16 << 10;
  const std::filesystem::path samples = FPPROBE_SOURCE_DIR "/samples/traces";
  std::vector<std::string> seeds;
  for (const auto& folder :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(samples), {})) {
    seeds.push_back(Shrunk(folder / "a.pb", false) + Shrunk(folder / "b.pb", false));
  }
  std::erase_if(seeds, [](const std::string& seed) { return seed.size() > kLargestSeedBytes; });
  const std::string a = Shrunk(samples / "branchless/a.pb", true);
  const std::string b = Shrunk(samples / "branchless/b.pb", true);
  const std::string plain = Shrunk(samples / "atomics/a.pb", false);
  std::string packed(ZSTD_compressBound(b.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), b.data(), b.size(), 1));
  seeds.insert(seeds.end(), {a + b, b, plain + a + b, packed, AsSampled(a + b), a + AsSampled(b)});
  seeds.push_back(WithCallers(a) + WithCallers(b));
  // All but the last stream are side a.
  const std::string slow = Shrunk(samples / "precise-math/b.pb", false);
  seeds.push_back(AsReplayed(slow));
  seeds.push_back(slow + AsReplayed(slow) + Shrunk(samples / "precise-math/a.pb", false));
  for (const char* pair : {"ftz", "bank-conflicts"}) {
    seeds.push_back(Shrunk(samples / "../../bench/accuracy/traces" / pair / "b.ptx.pb", false));
  }
  seeds.push_back(test::OutputOf("gzip < host-only/a.pb", samples));
  seeds.push_back(test::ReadWholeFile(FPPROBE_SOURCE_DIR "/tests/analyzer/perf_stat/a.txt"));
  return seeds;
}

}  // namespace fpprobe::fuzz
