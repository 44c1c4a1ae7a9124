// A CUDA program for the made-up driver: fake_host CUBIN STEP... It prints "done" if it gets
// through its steps, each of which is a word and one argument. The steps before "start -", if
// there is one, come before CUDA starts.
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "tests/inject/fake/events.h"
#include "tests/inject/fake/graphs.h"

namespace {

using Argument = const std::string&;

CUmodule the_module = nullptr;
// By Launch, LaunchAlongZ and LaunchQuickly.
std::atomic<uint64_t> launches_made = 0;

// Enough for any of the kernels.
uint64_t kernel_argument = fpprobe::fake::kFirstArgument;
std::array<void*, 3> kernel_arguments = {&kernel_argument, &kernel_argument, &kernel_argument};

void Require(bool condition, const char* what) {
  if (condition) return;
  std::cerr << "fake_host: " << what << " failed\n";
  std::exit(1);
}

std::string ContentsOf(Argument path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void Load(Argument path) {
  Require(cuModuleLoadData(&the_module, ContentsOf(path).c_str()) == CUDA_SUCCESS, "loading");
}

void StartCuda(Argument cubin) {
  Require(cuInit(0) == CUDA_SUCCESS, "cuInit");
  CUcontext context = nullptr;
  Require(cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS, "making a context");
  Load(cubin);
}

// Launch i has a grid of 1 + i % 3 by 2 blocks.
void Launch(Argument kernel, int count) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, the_module, kernel.c_str());
  for (int i = 0; i < count; ++i) {
    errno = EDOM;
    const CUresult result = cuLaunchKernel(function, 1 + i % 3, 2, 1, 128, 1, 1, 64, nullptr,
                                           kernel_arguments.data(), nullptr);
    Require(result == CUDA_SUCCESS && errno == EDOM, "a launch");
    ++launches_made;
  }
}

void LaunchAlongZ(Argument kernel) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, the_module, kernel.c_str());
  cuLaunchKernel(function, 1, 1, 2, 128, 1, 1, 0, nullptr, kernel_arguments.data(), nullptr);
  ++launches_made;
}

// A block takes a microsecond.
void LaunchBlocks(Argument kernel, unsigned blocks, int count, void** arguments, void** extra) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, the_module, kernel.c_str());
  for (int i = 0; i < count; ++i) {
    Require(cuLaunchKernel(function, blocks, 1, 1, 128, 1, 1, 0, nullptr, arguments, extra) ==
                CUDA_SUCCESS,
            "a launch");
  }
}

void LaunchLong(Argument kernel, int count, void** arguments, void** extra) {
  LaunchBlocks(kernel, 1000, count, arguments, extra);
}

void LaunchBrief(Argument count) {
  LaunchBlocks("Straight", 25, std::stoi(count), kernel_arguments.data(), nullptr);
}

// For a kernel with one parameter.
void LaunchLongWithBuffer(Argument kernel) {
  size_t bytes = sizeof(kernel_argument);
  std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, &kernel_argument,
                                CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  LaunchLong(kernel, 1, nullptr, extra.data());
}

// Eight threads make that many each.
void LaunchLongFromThreads(Argument count) {
  std::vector<std::jthread> threads;
  for (const char* kernel : {"Straight", "Straight", "Inlining", "Calling"}) {
    for (int i = 0; i < 2; ++i) {
      threads.emplace_back(LaunchLong, kernel, std::stoi(count), kernel_arguments.data(), nullptr);
    }
  }
}

// As a launch-bound program does, while `goes_on` says so of the number of launches. Every
// thousandth is of a slow kernel.
void LaunchQuickly(const std::function<bool(int)>& goes_on) {
  CUfunction quick = nullptr;
  CUfunction slow = nullptr;
  cuModuleGetFunction(&quick, the_module, "Straight");
  cuModuleGetFunction(&slow, the_module, "Calling");
  for (int i = 0; goes_on(i); ++i, ++launches_made) {
    const bool is_slow = i % 1000 == 999;
    cuLaunchKernel(is_slow ? slow : quick, is_slow ? 300 : 1, 1, 1, 32, 1, 1, 0, nullptr,
                   kernel_arguments.data(), nullptr);
  }
}

// Until the recorder has switched kernel records off that many more times.
void LaunchUntilOff(int threads, Argument times) {
  const uint64_t goal = fpprobe::fake::KernelSwitchOffs() + std::stoi(times);
  std::vector<std::jthread> launchers(threads);
  for (std::jthread& launcher : launchers) {
    launcher = std::jthread(LaunchQuickly, [goal](int launches) {
      Require(launches < 500'000, "waiting for the end of a stretch");
      return fpprobe::fake::KernelSwitchOffs() < goal;
    });
  }
}

// Each of the four shares is spread over eight threads.
void LaunchFromThreads(Argument share) {
  constexpr int kThreadsPerShare = 8;
  std::vector<std::jthread> threads;
  for (const char* kernel : {"Straight", "Straight", "Inlining", "Calling"}) {
    for (int i = 0; i < kThreadsPerShare; ++i) {
      threads.emplace_back(Launch, kernel, (std::stoi(share) + i) / kThreadsPerShare);
    }
  }
}

// Fails if the last three quarters of them take more memory than the recorder's buffers explain.
void LaunchGraphs(Argument count) {
  const auto resident_bytes = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * getpagesize();
  };
  CUfunction graph = nullptr;
  cuModuleGetFunction(&graph, the_module, "Straight");
  size_t warm_bytes = 0;
  for (int i = 0; i < std::stoi(count); ++i) {
    if (i == std::stoi(count) / 4) warm_bytes = resident_bytes();
    fpprobe::fake::RunUnannouncedGraph(graph);
    Launch("Inlining", 1);
  }
  Require(resident_bytes() < warm_bytes + (24 << 20), "keeping memory flat");
}

CUgraphExec the_graph = nullptr;

CUDA_KERNEL_NODE_PARAMS NodeOfStraight(unsigned blocks) {
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, the_module, "Straight");
  return {function, blocks, 1, 1, 128, 1, 1, 0, kernel_arguments.data()};
}

// It has a node for each of the numbers of blocks.
void InstantiateGraph(Argument grids) {
  CUgraph graph = nullptr;
  cuGraphCreate(&graph, 0);
  std::istringstream numbers(grids);
  for (unsigned blocks = 0; numbers >> blocks;) {
    const CUDA_KERNEL_NODE_PARAMS parameters = NodeOfStraight(blocks);
    CUgraphNode node = nullptr;
    cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
  }
  Require(cuGraphInstantiateWithFlags(&the_graph, graph, 0) == CUDA_SUCCESS, "instantiating");
  cuGraphDestroy(graph);
}

void RegridGraph(Argument blocks) {
  const CUDA_KERNEL_NODE_PARAMS parameters = NodeOfStraight(std::stoi(blocks));
  cuGraphExecKernelNodeSetParams(the_graph, nullptr, &parameters);
}

void DestroyGraph(Argument /*nothing*/) {
  cuGraphExecDestroy(the_graph);
  Require(fpprobe::fake::LiveGraphObjects() == 0, "leaving no graph or event behind");
}

// Prints what fake/meter.cc counted while warming up, and then over that many launches, which take
// turns among kernels and streams, and keep the GPU busy.
void LaunchUnderMeter(Argument count) {
  const auto meter = reinterpret_cast<uint64_t (*)()>(dlsym(RTLD_DEFAULT, "SlowCallsOnThisThread"));
  std::vector<CUfunction> functions;
  for (const char* kernel : {"Straight", "Inlining", "Calling"}) {
    cuModuleGetFunction(&functions.emplace_back(), the_module, kernel);
  }
  for (const int launches : {20 * std::stoi(count), std::stoi(count)}) {
    // The made-up CUPTI would deliver a full buffer on this thread.
    cuptiActivityFlushAll(0);
    const uint64_t before = meter();
    for (int i = 0; i < launches; ++i) {
      cuLaunchKernel(functions[i % 3], 100, 1, 1, 32, 1, 1, 0,
                     i % 2 == 0 ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD, nullptr, nullptr);
    }
    std::cout << meter() - before << "\n";
  }
}

// As a pool's worker does, which is forked before its parent starts CUDA, and skips exit handlers.
void RunWorker(Argument cubin) {
  const pid_t child = fork();
  if (child == 0) {
    StartCuda(cubin);
    Launch("Inlining", 2);
    cuCtxSynchronize();
    _exit(0);
  }
  int status = -1;
  Require(waitpid(child, &status, 0) == child && status == 0, "the worker");
}

void ForkAndLaunch(Argument kernel) {
  const pid_t child = fork();
  if (child == 0) {
    Launch(kernel, 1);
    std::exit(0);
  }
  int status = -1;
  Require(waitpid(child, &status, 0) == child && status == 0, "the child");
}

// As a daemon does. Every descriptor then stands for `path`, which must stay empty.
void ReuseDescriptors(Argument path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT, 0600);
  if (file < 0) std::abort();
  for (int descriptor = 3; descriptor < 1000; ++descriptor) dup2(file, descriptor);
}

void AwaitInTrace(Argument text) {
  const char* path = std::getenv("FPPROBE_OUTPUT");
  if (path == nullptr) std::abort();
  for (int tries = 0; tries < 6000; ++tries) {
    // The trace's copy of the command line holds it once already.
    const std::string trace = ContentsOf(path);
    if (trace.find(text) != trace.rfind(text)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  Require(false, "waiting for the trace");
}

void BurnCpu(Argument milliseconds) {
  const auto now_ms = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  };
  const auto end_ms = now_ms() + std::stoi(milliseconds);
  while (now_ms() < end_ms) {
  }
}

// In a domain of that name: a range with a registered name, which another thread ends. Then one
// with a wide name, and a pop too many.
void UseMoreOfNvtx(Argument domain_name) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA(domain_name.c_str());
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  std::thread(nvtxDomainRangeEnd, domain, nvtxDomainRangeStartEx(domain, &event)).join();
  nvtxRangePushW(L"na\u00efve \u2192 \U0001F600");
  nvtxDomainRangePop(domain);
  nvtxRangePop();
}

// A profiler of the program's own, which either subscribes or just asks for the records.
CUptiResult subscription = CUPTI_SUCCESS;
std::atomic<int> kernel_records = 0;
std::atomic<int> other_records = 0;

void CountRecords(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                  size_t used) {
  for (CUpti_Activity* record = nullptr;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    ++(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? kernel_records : other_records);
  }
  delete[] buffer;
}

// "subscribe", "subscribe-by-name" or "records".
void UseCupti(Argument how) {
  if (how.starts_with("subscribe")) {
    CUpti_SubscriberHandle handle = nullptr;
    const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
    subscription = how == "subscribe"
                       ? cuptiSubscribe(&handle, ignore, nullptr)
                       : reinterpret_cast<decltype(&cuptiSubscribe)>(
                             dlsym(RTLD_DEFAULT, "cuptiSubscribe"))(&handle, ignore, nullptr);
    return;
  }
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  cuptiActivityRegisterCallbacks(
      [](uint8_t** buffer, size_t* size, size_t*) { *buffer = new uint8_t[*size = 4096]; },
      CountRecords);
}

void RequireProfiled(Argument kernels) {
  Require(subscription == CUPTI_SUCCESS, "subscribing");
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  Require(kernel_records == std::stoi(kernels) && other_records == 0, "profiling the kernels");
}

// The driver has shut down by the time that an object from before its start is destroyed.
struct OldUser {
  ~OldUser() {
    if (function == nullptr) return;
    const CUresult result =
        cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    Require(result == CUDA_ERROR_DEINITIALIZED, "being too late");
  }
  CUfunction function = nullptr;
} old_user;

void LaunchFromDestructors(Argument kernel) {
  cuModuleGetFunction(&old_user.function, the_module, kernel.c_str());
  static const struct YoungUser {
    ~YoungUser() { Launch(kernel, 2); }
    std::string kernel;
  } young_user{kernel};
}

// A signal that the main thread has blocked must wait for it, and not kill another thread.
void TakeOwnSignal(Argument number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, std::stoi(number));
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), std::stoi(number));
  int taken = 0;
  Require(sigwait(&signals, &taken) == 0, "sigwait");
}

}  // namespace

// With FAKE_LAUNCH_NS set, only launches move the time of day on, by that much each. The program is
// then as quick on a busy machine as on any other.
// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto kReal =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  static const char* const kLaunchNs = std::getenv("FAKE_LAUNCH_NS");
  if (kLaunchNs == nullptr || clock != CLOCK_REALTIME) return kReal(clock, time);
  constexpr int64_t kNsInASecond = 1'000'000'000;
  const int64_t ns = static_cast<int64_t>(launches_made) * std::atoi(kLaunchNs);
  *time = {.tv_sec = kNsInASecond + ns / kNsInASecond, .tv_nsec = ns % kNsInASecond};
  return 0;
}

// Tests look for this name in the trace.
extern "C" __attribute__((noinline)) void WaitForTheGpu() {
  Require(cuCtxSynchronize() == CUDA_SUCCESS, "waiting");
}

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(Argument)>> steps = {
      {"load", Load},
      {"launch", [](Argument kernel) { Launch(kernel, 3); }},
      {"threads", LaunchFromThreads},
      {"quick", [](Argument count) { LaunchQuickly([&](int i) { return i < std::stoi(count); }); }},
      {"until-off", [](Argument times) { LaunchUntilOff(1, times); }},
      {"threads-until-off", [](Argument times) { LaunchUntilOff(3, times); }},
      {"tally", [](Argument path) { std::ofstream(path) << launches_made; }},
      {"copy", [](Argument bytes) { cuMemcpyHtoD(0, nullptr, std::stoul(bytes)); }},
      {"fork", ForkAndLaunch},
      {"run", [](Argument command) { Require(std::system(command.c_str()) == 0, "a command"); }},
      {"chdir", [](Argument folder) { Require(chdir(folder.c_str()) == 0, "chdir"); }},
      {"reuse-descriptors", ReuseDescriptors},
      {"signal", TakeOwnSignal},
      {"await", AwaitInTrace},
      {"raise", [](Argument number) { raise(std::stoi(number)); }},
      {"_exit", [](Argument status) { _exit(std::stoi(status)); }},
      {"start", [&](Argument) { StartCuda(argv[1]); }},
      {"reset", [&](Argument) { cuDevicePrimaryCtxReset(0), StartCuda(argv[1]); }},
      {"worker", [&](Argument) { RunWorker(argv[1]); }},
      {"once", [](Argument kernel) { Launch(kernel, 1); }},
      {"deep", LaunchAlongZ},
      {"long", [](Argument kernel) { LaunchLong(kernel, 1, kernel_arguments.data(), nullptr); }},
      {"brief", LaunchBrief},
      {"long-buffer", LaunchLongWithBuffer},
      {"long-no-arguments", [](Argument kernel) { LaunchLong(kernel, 1, nullptr, nullptr); }},
      {"long-threads", LaunchLongFromThreads},
      {"flush", [](Argument) { fpprobe::fake::AwaitRecords(); }},
      {"graphs", LaunchGraphs},
      {"instantiate", InstantiateGraph},
      {"graph", [](Argument) { cuGraphLaunch(the_graph, nullptr); }},
      {"regrid-graph", RegridGraph},
      {"destroy-graph", DestroyGraph},
      {"metered", LaunchUnderMeter},
      {"wait", [](Argument) { WaitForTheGpu(); }},
      {"expect-error", [](Argument) { Require(cuCtxSynchronize() != CUDA_SUCCESS, "failing"); }},
      {"managed", [](Argument bytes) { cuMemAllocManaged(nullptr, std::stoul(bytes), 0); }},
      {"call", fpprobe::fake::MakeRareCall},
      {"event", [](Argument flags) { fpprobe::fake::RecordNewEvent(std::stoi(flags)); }},
      {"burn", BurnCpu},
      {"push", [](Argument name) { Require(nvtxRangePushA(name.c_str()) < 0, "hiding"); }},
      {"pop", [](Argument) { nvtxRangePop(); }},
      {"nvtx", UseMoreOfNvtx},
      {"cupti", UseCupti},
      {"profiled", RequireProfiled},
      {"destructors", LaunchFromDestructors},
      {"exit", [](Argument status) { std::exit(std::stoi(status)); }},
  };
  Require(argc % 2 == 0, "reading the steps");
  if (std::find(argv, argv + argc, std::string("start")) == argv + argc) StartCuda(argv[1]);
  for (int i = 2; i < argc; i += 2) steps.at(argv[i])(argv[i + 1]);
  std::cout << "done\n";
}
