#include "launcher/run/recorded_run.h"

#include <absl/strings/str_replace.h>
#include <sys/wait.h>

#include <algorithm>
#include <optional>
#include <random>
#include <stdexcept>

#include "inject/host/process.h"
#include "inject/host/settings.h"
#include "inject/trace/host_packets.h"
#include "inject/trace/output_path.h"
#include "launcher/run/command_exit.h"
#include "launcher/run/ctest_list.h"
#include "launcher/run/installation.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

std::string OutputPattern(const std::filesystem::path& folder) {
  return absl::StrReplaceAll((folder / "").string(), {{"%", "%%"}});
}

void SwitchRecorderOn(const std::filesystem::path& folder, Child& child) {
  const std::string library = FindLibrary();
  const auto unless_set = [&](const char* name, const std::string& value) {
    if (inject::GetVariable(name).empty()) child.variables.emplace(name, value);
  };
  child.variables.emplace("CUDA_INJECTION64_PATH", library);
  child.variables.emplace("FPPROBE_OUTPUT", OutputPattern(folder));
  unless_set("NVTX_INJECTION64_PATH", library);
  // A line from every process would end up in the output that tests check.
  unless_set("FPPROBE_QUIET", "1");
}

void SwitchTestNamesOn(const CtestList& ctest, Child& child) {
  child.variables.emplace("FPPROBE_TESTS", "1");
  if (!ctest.path().empty()) child.variables.emplace("FPPROBE_CTEST_LIST", ctest.path());
  if (const std::optional<std::filesystem::path> plugin = FindPytestPlugin()) {
    const std::string others = inject::GetVariable("PYTHONPATH");
    child.variables.emplace("PYTHONPATH", (others.empty() ? "" : others + ":") + plugin->string());
  }
}

bool WantsTestNames(const Child& child) {
  const auto own = child.variables.find("FPPROBE_TESTS");
  const std::string value =
      own != child.variables.end() ? own->second : inject::GetVariable("FPPROBE_TESTS");
  if (value.empty() || value == "1" || value == "0") return value != "0";
  throw std::runtime_error("FPPROBE_TESTS=" + value + " is neither 0 nor 1");
}

// Launchers that run side by side, one for each rank say, must not take each other's traces. A
// trace without an id may be ours, from a process to which the variable was not passed on.
void TakeIfOurs(const std::filesystem::path& trace, uint32_t command_id, RecordedRun& run) {
  Header header;
  AnyPacket(trace, [&](const Packet& packet) {
    header = packet.header();
    return true;
  });
  if (!header.has_attach_ns() || (header.has_command_id() && header.command_id() != command_id)) {
    return;
  }
  run.traces.insert(trace);
  if (header.has_command_id()) AppendCommandExit(run.ending, trace);
}

void WriteHostTrace(const Child& child, uint32_t command_id, const std::filesystem::path& folder,
                    RecordedRun& run) {
  inject::Settings settings = inject::ReadSettings();
  // Nothing was probed, so the time is good whatever the mode.
  settings.mode = inject::Mode::kTiming;
  inject::ProcessInfo process = inject::DescribeProcess();
  process.command_line = child.command;
  process.executable = child.command.front();
  process.build_id.clear();
  process.command_id = command_id;
  process.id = run.ending.process_id;
  process.start_ns = run.ending.start_ns;
  if (!settings.Records(process)) return;
  inject::TraceWriter writer(inject::ClaimOutputFile(
      inject::ExpandOutputPath(OutputPattern(folder), process), process.id));
  inject::WriteHeader(writer, settings, process, {});
  inject::WriteHostCounters(writer, run.ending.host, field::Moment::MOMENT_EXIT);
  writer.Add(field::Packet::command_exit, CommandExitOf(run.ending));
  run.traces.insert(writer.path());
  // A command that was killed did only a part of its work.
  if (WIFSIGNALED(run.ending.wait_status)) return writer.Flush();
  writer.Finish(run.ending.host.time_ns);
}

}  // namespace

RecordedRun RecordOnce(Child child, const std::filesystem::path& folder) {
  const std::filesystem::path absolute = std::filesystem::canonical(folder);
  SwitchRecorderOn(absolute, child);
  const uint32_t command_id = std::random_device()();
  child.variables.emplace("FPPROBE_COMMAND_ID", std::to_string(command_id));
  std::optional<CtestList> ctest;
  if (WantsTestNames(child)) SwitchTestNamesOn(ctest.emplace(child.command, absolute), child);

  const Paths older = TracesIn(absolute);
  RecordedRun run{.ending = RunChild(child)};
  for (const std::filesystem::path& trace : TracesIn(absolute)) {
    if (!older.contains(trace)) TakeIfOurs(trace, command_id, run);
  }
  run.used_cuda = !run.traces.empty();
  run.saw_kernel = std::ranges::any_of(run.traces, [](const std::filesystem::path& trace) {
    return AnyPacket(trace, [](const Packet& packet) {
      // Replays leave no records of launches.
      return packet.has_launches() || packet.has_ptx_counts() || packet.has_probe_refusal();
    });
  });
  if (run.used_cuda || run.ending.start_error != 0) return run;
  try {
    WriteHostTrace(child, command_id, absolute, run);
  } catch (const std::runtime_error& error) {
    // The command has run, and its exit status must still get through.
    Say(error.what());
  }
  return run;
}

}  // namespace fpprobe::launcher
