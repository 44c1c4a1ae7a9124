#include "analyzer/load/kernel_packets.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "analyzer/input/invalid_trace.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

constexpr double kMaxBlockThreads = 1 << 16;

std::vector<sass::Word> Decompress(const Code& code) {
  const size_t size = code.text_bytes();
  Require(size > 0 && size % sass::kInstructionBytes == 0 &&
              size / sass::kInstructionBytes <= sass::kMaxInstructions,
          "a kernel's code has an impossible size");
  const std::string& frame = code.compressed_text();
  const uint64_t stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  Require(stated == size || stated == ZSTD_CONTENTSIZE_UNKNOWN,
          "a kernel's code doesn't decompress");
  std::vector<sass::Word> text(size / sass::kInstructionBytes);
  // Making a context takes longer than unpacking most kernels.
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!kContext) throw std::bad_alloc();
  Require(
      ZSTD_decompressDCtx(kContext.get(), text.data(), size, frame.data(), frame.size()) == size,
      "a kernel's code doesn't decompress");
  return text;
}

sass::LineTable ReadLines(const LineTable& table) {
  RequireEqualColumns(table.position_file(), table.position_line(), table.position_inlined_at());
  RequireEqualColumns(table.row_address_delta(), table.row_position());
  // Both columns of references hold 0 for none, or else 1 plus an index.
  const auto position = [&](uint32_t reference, size_t known) -> std::optional<uint32_t> {
    Require(reference <= known, "a line table refers to a position that it lacks");
    if (reference == 0) return std::nullopt;
    return reference - 1;
  };
  sass::LineTable lines;
  for (const std::string& file : table.file()) lines.files.push_back(Printable(file));
  for (int i = 0; i < table.position_file_size(); ++i) {
    Require(table.position_file(i) < lines.files.size(), "a line table lacks a file");
    lines.positions.push_back({table.position_file(i), table.position_line(i),
                               position(table.position_inlined_at(i), i)});
  }
  uint32_t address = 0;
  for (int i = 0; i < table.row_position_size(); ++i) {
    Require(address + table.row_address_delta(i) >= address, "a line table runs backwards");
    address += table.row_address_delta(i);
    lines.rows.push_back({address, position(table.row_position(i), lines.positions.size())});
  }
  return lines;
}

sass::KernelCode ReadCode(const Code& packet) {
  sass::KernelCode code{.architecture = packet.architecture(), .text = Decompress(packet)};
  uint64_t end = 0;
  for (const Routine& routine : packet.routine()) {
    Require(routine.address() >= end && routine.size() % sass::kInstructionBytes == 0,
            "a kernel's routines overlap");
    InstructionAt(code, routine.address(), std::max(1U, routine.size() / sass::kInstructionBytes));
    end = uint64_t{routine.address()} + routine.size();
    code.routines.push_back({Printable(routine.name()), routine.address(), routine.size()});
  }
  Require(!code.routines.empty() && code.routines[0].address == 0, "a kernel's code has no entry");
  for (const LinkedCall& call : packet.linked_call()) {
    InstructionAt(code, call.address());
    InstructionAt(code, call.target_address());
    code.linked_calls.push_back({call.address(), call.target_address()});
  }
  for (const std::string& name : packet.external_function()) {
    code.external_functions.push_back(Printable(name));
  }
  code.lines = ReadLines(packet.line_table());
  return code;
}

Kernel ReadKernel(const Function& function) {
  Kernel kernel{.name = Demangle(function.name()),
                .barriers = function.barriers(),
                .has_debug_sections = function.has_debug_sections(),
                .launches_from_device = function.launches_from_device(),
                .code_missing_reason = Printable(function.code_missing_reason())};
  if (function.has_registers()) kernel.registers = function.registers();
  if (function.has_local_bytes()) kernel.local_bytes = function.local_bytes();
  if (function.has_max_threads_per_block()) {
    kernel.max_threads_per_block = function.max_threads_per_block();
  }
  for (const Tool& tool : function.tool()) {
    if (tool.name().find("ptxas") == std::string::npos) continue;
    kernel.compiler_version = Printable(tool.version());
    kernel.compiler_options = Printable(tool.options());
  }
  if (function.has_code()) {
    const sass::KernelCode& code = kernel.code.emplace(ReadCode(function.code()));
    kernel.code_hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(code.text.data()), function.code().text_bytes()});
  }
  return kernel;
}

Shape::Extent ReadExtent(const google::protobuf::RepeatedField<uint32_t>& values) {
  Shape::Extent extent = {1, 1, 1};
  Require(values.size() <= std::ssize(extent), "a launch has more than three dimensions");
  std::ranges::transform(values, extent.begin(), [](uint32_t size) { return std::max(size, 1U); });
  return extent;
}

template <typename Message>
Shape ReadGridAndBlock(const Message& message) {
  const Shape shape{.grid = ReadExtent(message.grid()), .block = ReadExtent(message.block())};
  Require(1.0 * shape.block[0] * shape.block[1] * shape.block[2] <= kMaxBlockThreads,
          "a launch has an impossible block size");
  return shape;
}

}  // namespace

size_t InstructionAt(const sass::KernelCode& code, uint64_t address, uint64_t count) {
  const uint64_t index = address / sass::kInstructionBytes;
  Require(address % sass::kInstructionBytes == 0 && index + count <= code.text.size(),
          "an address is outside the kernel's code");
  return index;
}

std::shared_ptr<const Kernel> KernelPool::Read(Function function) {
  function.clear_id();
  function.clear_module_hash();
  std::string packet = function.SerializeAsString();
  std::unique_lock lock(mutex_);
  if (const auto known = by_packet_.find(packet); known != by_packet_.end()) return known->second;
  lock.unlock();
  auto kernel = std::make_shared<const Kernel>(ReadKernel(function));
  lock.lock();
  // Another thread may have read it meanwhile.
  return by_packet_.try_emplace(std::move(packet), std::move(kernel)).first->second;
}

Shape ReadShape(const Replay& replay) { return ReadGridAndBlock(replay); }

Shape ReadShape(const ProbeCounts& counts) { return ReadGridAndBlock(counts); }

Shape ReadShape(const LaunchConfig& config) {
  Shape shape = ReadGridAndBlock(config);
  shape.cluster = ReadExtent(config.cluster());
  shape.shared_bytes = config.static_shared_bytes() + config.dynamic_shared_bytes();
  if (config.has_carveout_percent()) shape.carveout_percent = config.carveout_percent();
  return shape;
}

}  // namespace fpprobe::analyzer
