#include "inject/trace/host_packets.h"

#include <sys/random.h>

#include <array>
#include <string>

#include "base/secrets.h"
#include "proto/framing.h"

namespace fpprobe::inject {
namespace {

uint64_t NewRunId(const ProcessInfo& process) {
  uint64_t id = 0;
  if (getrandom(&id, sizeof(id), GRND_NONBLOCK) == sizeof(id)) return id;
  return NowNs() ^ uint64_t { process.id } << 40;
}

}  // namespace

void WriteHeader(TraceWriter& writer, const Settings& settings, const ProcessInfo& process,
                 const Attachment& attachment) {
  static constexpr std::array kModes = {field::Mode::MODE_AUTO, field::Mode::MODE_TIMING,
                                        field::Mode::MODE_COUNT, field::Mode::MODE_REPLAY};
  using F = field::Header;
  Message<F> header;
  header.Number(F::format_version, framing::kFormatVersion).Text(F::tool_version, FPPROBE_VERSION);
  if (attachment.cupti_version != 0) header.Number(F::cupti_version, attachment.cupti_version);
  if (attachment.driver_version != 0) header.Number(F::driver_version, attachment.driver_version);
  for (const std::string& argument : HideSecrets(process.command_line))
    header.Element(F::command_line, argument);
  header.Text(F::executable, process.executable)
      .Text(F::build_id, process.build_id)
      .Text(F::host_name, process.host_name)
      .Text(F::cpu_model, process.cpu_model)
      .Number(F::process_id, process.id)
      .Number(F::rank, process.rank)
      .Number(F::command_id, process.command_id)
      .Text(F::label, settings.label)
      .Fixed64(F::run_id, NewRunId(process))
      .Number(F::mode, kModes[static_cast<size_t>(settings.mode)])
      .Number(F::process_start_ns, process.start_ns)
      .Number(F::attach_ns, attachment.time_ns)
      .Number(F::nvtx_from_start, attachment.nvtx_from_start);
  for (const auto& [name, value] : process.environment) {
    using V = field::Variable;
    header.Nested(F::environment, Message<V>().Text(V::name, name).Text(V::value, value));
  }
  writer.Add(field::Packet::header, header);
}

void WriteHostCounters(TraceWriter& writer, const HostReading& reading, field::Moment moment) {
  using F = field::HostCounters;
  const auto ns = [](const timeval& time) {
    return time.tv_sec * uint64_t{1'000'000'000} + time.tv_usec * uint64_t{1000};
  };
  const rusage& usage = reading.usage;
  writer.Add(field::Packet::host_counters,
             Message<F>()
                 .Number(F::time_ns, reading.time_ns)
                 .Number(F::user_cpu_ns, ns(usage.ru_utime))
                 .Number(F::system_cpu_ns, ns(usage.ru_stime))
                 .Number(F::minor_page_faults, usage.ru_minflt)
                 .Number(F::major_page_faults, usage.ru_majflt)
                 .Number(F::voluntary_context_switches, usage.ru_nvcsw)
                 .Number(F::involuntary_context_switches, usage.ru_nivcsw)
                 .Number(F::instructions, reading.hardware.instructions)
                 .Number(F::cycles, reading.hardware.cycles)
                 .Number(F::branches, reading.hardware.branches)
                 .Number(F::branch_misses, reading.hardware.branch_misses)
                 .Number(F::moment, moment)
                 .Number(F::tool_cpu_ns, reading.tool_cpu_ns));
}

}  // namespace fpprobe::inject
