#include "inject/host/process.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <ctime>

#include "inject/host/loaded_objects.h"
#include "inject/host/proc_files.h"
#include "inject/host/settings.h"

namespace fpprobe::inject {
namespace {

constexpr uint64_t kNsPerSecond = 1'000'000'000;

constexpr std::array kSpeedVariables = {"CUDA_VISIBLE_DEVICES",
                                        "CUDA_LAUNCH_BLOCKING",
                                        "CUDA_MODULE_LOADING",
                                        "CUDA_MODULE_DATA_LOADING",
                                        "CUDA_CACHE_DISABLE",
                                        "CUDA_CACHE_MAXSIZE",
                                        "CUDA_FORCE_PTX_JIT",
                                        "CUDA_FORCE_JIT",
                                        "CUDA_DEVICE_MAX_CONNECTIONS",
                                        "CUDA_AUTO_BOOST",
                                        "CUDA_SCALE_LAUNCH_QUEUES",
                                        "CUDA_MANAGED_FORCE_DEVICE_ALLOC",
                                        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"};

// The launcher nearest to the process comes first.
constexpr std::array kRankVariables = {"RANK",        "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                       "PMI_RANK",    "PALS_RANKID",          "FLUX_TASK_RANK",
                                       "SLURM_PROCID"};

std::atomic<uint64_t> steady_origin_ns = 0;

uint64_t ClockNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

std::optional<uint64_t> ProcessStartNs() {
  const std::optional<uint64_t> ticks = ProcessStat("self").Number(ProcessStat::kStartTicks);
  if (!ticks || *ticks == 0) return std::nullopt;
  const uint64_t since_boot = *ticks * (kNsPerSecond / sysconf(_SC_CLK_TCK));
  const uint64_t uptime = ClockNs(CLOCK_BOOTTIME);
  if (since_boot > uptime) return std::nullopt;
  return NowNs() - (uptime - since_boot);
}

std::string CpuModel() {
  for (const std::string& line : SplitAt(ReadStartOf("/proc/cpuinfo", 4096), '\n')) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

}  // namespace

uint64_t NowNs() {
  const uint64_t origin_ns = steady_origin_ns.load(std::memory_order_relaxed);
  return origin_ns == 0 ? ClockNs(CLOCK_REALTIME) : origin_ns + ClockNs(CLOCK_MONOTONIC_RAW);
}

void KeepClockSteady() { steady_origin_ns = NowNs() - ClockNs(CLOCK_MONOTONIC_RAW); }

uint64_t ThreadCpuNs() { return ClockNs(CLOCK_THREAD_CPUTIME_ID); }

uint32_t ThisThread() { return static_cast<uint32_t>(pthread_self()); }

bool ForkedWithoutExec() {
  constexpr uint64_t kForkNoExec = 0x40;
  return (ProcessStat("self").Number(ProcessStat::kFlags).value_or(0) & kForkNoExec) != 0;
}

ProcessInfo DescribeProcess() {
  constexpr size_t kMostCommandBytes = 64 << 10;
  ProcessInfo info;
  info.command_line = SplitAt(ReadStartOf("/proc/self/cmdline", kMostCommandBytes), '\0');
  const LoadedObject executable = LoadedObjects().at(0);
  info.executable = executable.Path();
  info.build_id = executable.build_id;
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) == 0) info.host_name = host.data();
  info.cpu_model = CpuModel();
  info.id = getpid();
  info.start_ns = ProcessStartNs();
  info.command_id = ParseWhole(GetVariable("FPPROBE_COMMAND_ID"));
  for (const char* name : kRankVariables) {
    if (!info.rank) info.rank = ParseWhole(GetVariable(name));
  }
  for (const char* name : kSpeedVariables) {
    if (std::string value = GetVariable(name); !value.empty()) {
      info.environment.emplace_back(name, std::move(value));
    }
  }
  return info;
}

}  // namespace fpprobe::inject
