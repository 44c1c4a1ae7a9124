#include "tests/analyzer/made_up_trace.h"

#include <zstd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "analyzer/profile/program.h"
#include "proto/framing.h"
#include "sass/elf/cubin.h"
#include "sass/elf/line_program.h"
#include "tests/support/shell.h"

namespace fpprobe::analyzer {
namespace {

void WriteLineTable(const sass::LineTable& lines, LineTable& table) {
  for (const std::string& file : lines.files) table.add_file(file);
  for (const sass::SourcePosition& position : lines.positions) {
    table.add_position_file(position.file);
    table.add_position_line(position.line);
    table.add_position_inlined_at(position.inlined_at ? *position.inlined_at + 1 : 0);
  }
  uint32_t address = 0;
  for (const sass::LineRow& row : lines.rows) {
    table.add_row_address_delta(row.address - std::exchange(address, row.address));
    table.add_row_position(row.position ? *row.position + 1 : 0);
  }
}

void WriteCode(const sass::KernelCode& code, Code& packet) {
  const size_t size = code.text.size() * sass::kInstructionBytes;
  std::string frame(ZSTD_compressBound(size), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), code.text.data(), size, 1));
  packet.set_architecture(code.architecture);
  packet.set_compressed_text(frame);
  packet.set_text_bytes(size);
  for (const sass::Routine& routine : code.routines) {
    Routine& entry = *packet.add_routine();
    entry.set_name(routine.name);
    entry.set_address(routine.address);
    entry.set_size(routine.size);
  }
  for (const sass::LinkedCall& call : code.linked_calls) {
    LinkedCall& entry = *packet.add_linked_call();
    entry.set_address(call.address);
    entry.set_target_address(call.target_address);
  }
  for (const std::string& name : code.external_functions) packet.add_external_function(name);
  WriteLineTable(code.lines, *packet.mutable_line_table());
}

sass::KernelCode WriteFunction(const MadeUpKernel& kernel, Function& function) {
  const std::string bytes = test::ReadWholeFile(FPPROBE_TEST_CUBINS "/" + kernel.build + ".cubin");
  const sass::Cubin cubin(bytes);
  const uint32_t symbol = cubin.FindKernel(kernel.source).value();
  sass::KernelCode code = cubin.Code(symbol);
  code.lines = sass::LineProgram(cubin.elf()).TableFor(cubin.TextSections(symbol));
  function.set_name(kernel.name);
  function.set_registers(kernel.registers.value_or(cubin.Resources(symbol).registers.value()));
  function.set_local_bytes(cubin.Resources(symbol).local_bytes.value_or(0));
  function.set_has_debug_sections(cubin.HasDebugSections());
  for (const sass::BuildTool& tool : cubin.Tools()) {
    Tool& entry = *function.add_tool();
    entry.set_name(tool.name);
    entry.set_options(tool.options);
  }
  WriteCode(code, *function.mutable_code());
  return code;
}

void WriteCounts(const Program& program, uint64_t warps, const MadeUpCounts& made_up,
                 ProbeCounts& counts) {
  constexpr uint64_t kAll = 100;
  const bool has_loops = std::ranges::max(program.weights) > 1;
  counts.set_launches(1);
  counts.set_first_launch_number(made_up.launch_number);
  counts.set_values_checked(made_up.values_checked);
  for (uint32_t i = 0; i < program.size(); ++i) {
    if (!program.Reachable(i)) continue;
    const sass::Role& role = program.sequences.roles[i];
    const bool repeats = program.weights[i] > 1 || (role.slow_path && has_loops);
    const uint64_t threads = warps * 32 * (repeats ? made_up.trips : 1) *
                             (role.slow_path ? made_up.slow_percent : kAll) / kAll;
    counts.add_run_address(i * sass::kInstructionBytes);
    counts.add_run_instructions(1);
    counts.add_run_warps(threads / made_up.lanes);
    counts.add_run_threads(threads);
    if (program.instructions[i].instruction_class != sass::InstructionClass::kFp32) continue;
    const uint64_t percent = role.reads_operands ? made_up.subnormal_operand_percent
                             : role.kind         ? made_up.subnormal_scratch_percent
                                                 : made_up.subnormal_input_percent;
    counts.add_value_address(i * sass::kInstructionBytes);
    counts.add_subnormal_inputs(threads * percent / kAll);
    counts.add_subnormal_results(0);
    counts.add_new_nonfinite_results(0);
  }
}

// Turns a packet of exact counts into an estimate of the same.
void MakeSampled(const MadeUpSample& sample, Packet& packet) {
  const ProbeCounts exact = packet.probe_counts();
  SampledCounts& sampled = *packet.mutable_sampled_counts();
  ProbeCounts& estimate = *sampled.mutable_estimate() = exact;
  const int runs = estimate.run_warps_size();
  uint64_t issues = 0;
  for (int i = 0; i < runs; ++i) {
    issues += estimate.run_warps(i);
    sampled.add_run_warps_error(estimate.run_warps(i) * sample.error_percent / 100);
    sampled.add_run_snapshots((sample.snapshots + runs - 1 - i) / runs);
    if (sampled.run_snapshots(i) == 0) estimate.set_run_threads(i, 0);
  }
  sampled.set_issues_error(issues * sample.error_percent / 100);
  sampled.set_sampled_operations(sample.operations);
  sampled.set_subnormal_snapshots(sample.subnormal_snapshots);
}

}  // namespace

MadeUpKernel MadeUpKernel::Taking(uint64_t ns) const {
  MadeUpKernel kernel = *this;
  std::ranges::fill(kernel.launch_ns, ns);
  return kernel;
}

MadeUpKernel MadeUpKernel::Probed(const MadeUpCounts& counts) const {
  MadeUpKernel kernel = *this;
  kernel.probes.push_back(counts);
  return kernel;
}

MadeUpTrace::MadeUpTrace() {
  trace_.add_packet()->set_magic(std::string(framing::kMagic));
  Header& header = *trace_.add_packet()->mutable_header();
  header.set_format_version(framing::kFormatVersion);
  header.add_command_line("made-up");
  header.set_mode(MODE_AUTO);
  header.set_process_start_ns(now_ns_);
  Device& device = *trace_.add_packet()->mutable_device();
  device.set_name("Made-up GPU");
  device.set_compute_capability(90);
  device.set_sm_count(132);
  device.set_max_threads_per_sm(2048);
  device.set_max_blocks_per_sm(32);
  device.set_registers_per_sm(65536);
  device.set_shared_bytes_per_sm(228 << 10);
  device.set_reserved_shared_bytes_per_block(1024);
  device.set_sm_clock_khz(2'000'000);
  device.set_fp32_to_fp64_ratio(2);
}

MadeUpTrace& MadeUpTrace::Run(const MadeUpKernel& kernel) {
  const uint32_t id = ++functions_;
  Function& function = *trace_.add_packet()->mutable_function();
  function.set_id(id);
  const sass::KernelCode code = WriteFunction(kernel, function);
  const bool sampled = !kernel.probes.empty() && kernel.probes[0].sample;
  const auto config_id = [&](bool probed) { return 2 * id + (probed ? 1 : 0); };
  for (const bool probed : {true, false}) {
    LaunchConfig& config = *trace_.add_packet()->mutable_launch_config();
    config.set_id(config_id(probed));
    config.set_function_id(id);
    config.add_grid(kernel.blocks);
    config.add_block(kernel.threads);
    config.set_dynamic_shared_bytes(kernel.shared_bytes);
    config.set_probed(probed);
    if (probed && sampled) config.set_sampling_twin(true);
  }
  for (size_t i = 0; i < kernel.launch_ns.size(); ++i) {
    const bool probed = std::ranges::count(kernel.probes, i + 1, &MadeUpCounts::launch_number) > 0;
    Launches& launches = *trace_.add_packet()->mutable_launches();
    launches.add_config_id(config_id(probed));
    launches.add_start_delta_ns(static_cast<int64_t>(now_ns_));
    launches.add_duration_ns(kernel.launch_ns[i] * (probed && !sampled ? 10 : 1));
    now_ns_ += launches.duration_ns(0);
  }
  for (const MadeUpCounts& probe : kernel.probes) {
    Packet& packet = *trace_.add_packet();
    ProbeCounts& counts = *packet.mutable_probe_counts();
    counts.set_function_id(id);
    counts.add_grid(kernel.blocks);
    counts.add_block(kernel.threads);
    WriteCounts(Program(code), uint64_t{kernel.blocks} * kernel.threads / 32, probe, counts);
    if (probe.sample) MakeSampled(*probe.sample, packet);
  }
  return *this;
}

MadeUpTrace& MadeUpTrace::Wait(int64_t ns) {
  now_ns_ += ns;
  return *this;
}

MadeUpTrace& MadeUpTrace::Spend(SpanKind kind, uint64_t ns) {
  Spans& spans = *trace_.add_packet()->mutable_spans();
  spans.add_kind(kind);
  spans.add_start_delta_ns(static_cast<int64_t>(now_ns_));
  spans.add_duration_ns(ns);
  return Wait(static_cast<int64_t>(ns));
}

MadeUpTrace& MadeUpTrace::Copy(uint64_t ns) {
  Transfers& transfers = *trace_.add_packet()->mutable_transfers();
  transfers.add_kind(TRANSFER_KIND_HOST_TO_DEVICE);
  transfers.add_start_delta_ns(static_cast<int64_t>(now_ns_));
  transfers.add_duration_ns(ns);
  return Wait(static_cast<int64_t>(ns));
}

MadeUpTrace& MadeUpTrace::Edit(Packet::BodyCase kind, const std::function<void(Packet&)>& edit) {
  auto& packets = *trace_.mutable_packet();
  const auto last = std::find_if(packets.rbegin(), packets.rend(),
                                 [&](const Packet& packet) { return packet.body_case() == kind; });
  edit(last != packets.rend() ? *last : *trace_.add_packet());
  return *this;
}

MadeUpTrace& MadeUpTrace::Losing(const std::string& name, uint64_t count) {
  return Edit(Packet::kLoss, [&](Packet& packet) {
    packet.mutable_loss()->set_name(name);
    packet.mutable_loss()->set_count(count);
  });
}

MadeUpTrace& MadeUpTrace::InCountMode() {
  return Edit(Packet::kHeader,
              [](Packet& packet) { packet.mutable_header()->set_mode(MODE_COUNT); });
}

std::string MadeUpTrace::Bytes(bool with_end) const {
  Trace trace = trace_;
  if (with_end) trace.add_packet()->mutable_end()->set_time_ns(now_ns_);
  return trace.SerializeAsString();
}

std::string WithPackets(const std::string& bytes, const std::function<void(Packet&)>& edit) {
  Trace trace;
  if (!trace.ParseFromString(bytes)) throw std::runtime_error("not a whole trace");
  for (Packet& packet : *trace.mutable_packet()) edit(packet);
  return trace.SerializeAsString();
}

}  // namespace fpprobe::analyzer
