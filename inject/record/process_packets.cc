#include "inject/record/process_packets.h"

#include <sys/random.h>
#include <sys/resource.h>

#include <array>
#include <utility>

#include "proto/framing.h"

namespace fpprobe::inject {
namespace {

uint64_t NewRunId(const ProcessInfo& process) {
  uint64_t id = 0;
  if (getrandom(&id, sizeof(id), GRND_NONBLOCK) == sizeof(id)) return id;
  return NowNs() ^ uint64_t { process.id } << 40;
}

uint64_t TimevalNs(const timeval& time) {
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_usec * uint64_t{1000};
}

}  // namespace

void WriteHeader(TraceWriter& writer, const Settings& settings, const ProcessInfo& process,
                 const Attachment& attachment) {
  static constexpr std::array kModes = {field::Mode::MODE_AUTO, field::Mode::MODE_TIMING,
                                        field::Mode::MODE_COUNT};
  using F = field::Header;
  Message<F> header;
  header.Number(F::format_version, framing::kFormatVersion).Text(F::tool_version, FPPROBE_VERSION);
  if (attachment.cupti_version != 0) header.Number(F::cupti_version, attachment.cupti_version);
  if (attachment.driver_version != 0) header.Number(F::driver_version, attachment.driver_version);
  for (const std::string& argument : process.command_line)
    header.Element(F::command_line, argument);
  header.Text(F::executable, process.executable)
      .Text(F::build_id, process.build_id)
      .Text(F::host_name, process.host_name)
      .Text(F::cpu_model, process.cpu_model)
      .Number(F::process_id, process.id)
      .Number(F::rank, process.rank)
      .Text(F::label, settings.label)
      .Fixed64(F::run_id, NewRunId(process))
      .Number(F::mode, kModes[static_cast<size_t>(settings.mode)])
      .Number(F::process_start_ns, process.start_ns)
      .Number(F::attach_ns, attachment.time_ns);
  for (const auto& [name, value] : process.environment) {
    using V = field::Variable;
    header.Nested(F::environment, Message<V>().Text(V::name, name).Text(V::value, value));
  }
  writer.Add(field::Packet::header, header);
}

void WriteDevice(TraceWriter& writer, const DriverApi& driver, CUdevice device) {
  using F = field::Device;
  static constexpr auto kAttributes = std::to_array<std::pair<F, CUdevice_attribute>>({
      {F::sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
      {F::max_threads_per_sm, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
      {F::max_blocks_per_sm, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
      {F::registers_per_sm, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
      {F::shared_bytes_per_sm, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
      {F::reserved_shared_bytes_per_block, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK},
      {F::sm_clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
      {F::memory_clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
      {F::memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
      {F::l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
      {F::fp32_to_fp64_ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
  });
  Message<F> message;
  message.Number(F::id, device);
  std::array<char, 256> name{};
  if (driver.cuDeviceGetName(name.data(), name.size() - 1, device) == CUDA_SUCCESS) {
    message.Text(F::name, name.data());
  }
  message.Number(F::compute_capability, driver.ComputeCapability(device));
  for (const auto& [number, attribute] : kAttributes) {
    message.Number(number, driver.DeviceAttribute(device, attribute));
  }
  if (CUuuid uuid; driver.cuDeviceGetUuid(&uuid, device) == CUDA_SUCCESS) {
    message.Text(F::uuid, {uuid.bytes, sizeof(uuid.bytes)});
  }
  writer.Add(field::Packet::device, message);
}

void WriteHostCounters(TraceWriter& writer) {
  rusage usage{};
  if (getrusage(RUSAGE_SELF, &usage) != 0) return;
  using F = field::HostCounters;
  writer.Add(field::Packet::host_counters,
             Message<F>()
                 .Number(F::time_ns, NowNs())
                 .Number(F::user_cpu_ns, TimevalNs(usage.ru_utime))
                 .Number(F::system_cpu_ns, TimevalNs(usage.ru_stime))
                 .Number(F::minor_page_faults, usage.ru_minflt)
                 .Number(F::major_page_faults, usage.ru_majflt)
                 .Number(F::voluntary_context_switches, usage.ru_nvcsw)
                 .Number(F::involuntary_context_switches, usage.ru_nivcsw));
}

void WriteLibraries(TraceWriter& writer) {
  Message<field::Libraries> libraries;
  for (const std::string& path : LoadedCudaLibraries())
    libraries.Text(field::Libraries::path, path);
  writer.Add(field::Packet::libraries, libraries);
}

}  // namespace fpprobe::inject
