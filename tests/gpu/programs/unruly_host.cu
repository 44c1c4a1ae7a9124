// Does one of the things that make a process a hard place for a guest: unruly_host SCENARIO.

#include <cuda.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <chrono>
#include <csignal>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kLaunches = 10;
constexpr int kThreads = 64;

__global__ void Step(float* values) { values[threadIdx.x] += sqrtf(threadIdx.x + 1.0f); }

__global__ void Spin(int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void Store(int* target, int value) {
  assert(value >= 0);
  *target = value;
}

// Each of a pair announces itself and waits for the other. It gives up after about ten seconds.
__global__ void Meet(volatile int* arrived, int self, int round) {
  arrived[self] = round;
  for (const int64_t start = clock64(); arrived[1 - self] < round;) {
    if (clock64() - start > 20'000'000'000) __trap();
  }
}

std::vector<float> RunSteps(cudaStream_t stream = nullptr) {
  const sample::DeviceArray<float> values(kThreads);
  CHECK_CUDA(cudaStreamSynchronize(nullptr));
  for (int i = 0; i < kLaunches; ++i) {
    Step<<<1, kThreads, 0, stream>>>(values.data());
    CHECK_CUDA(cudaStreamSynchronize(stream));
  }
  return values.Download();
}

void Work() {
  sample::PrintChecksum("values", RunSteps());
  std::fflush(stdout);
}

void WorkAroundChild(void (*child)()) {
  Work();
  const pid_t id = fork();
  if (id == 0) {
    child();
    std::exit(7);
  }
  int status = 0;
  waitpid(id, &status, 0);
  std::printf("child status %d\n", status);
  Work();
}

void LaunchFromManyThreads() {
  std::vector<std::vector<float>> results(32);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::vector<float>& result : results) {
    threads.emplace_back([&result] { result = RunSteps(cudaStreamPerThread); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<float>& result : results) sample::PrintChecksum("values", result);
}

void LaunchPairsThatMeet() {
  const sample::DeviceArray<int> arrived(2);
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) CHECK_CUDA(cudaStreamCreate(&stream));
  for (int round = 1; round <= kLaunches; ++round) {
    for (const int self : {0, 1}) Meet<<<1, 1, 0, streams[self]>>>(arrived.data(), self, round);
    if (round % 3 == 0) CHECK_CUDA(cudaDeviceSynchronize());
  }
  sample::PrintChecksum("arrived", arrived.Download());
}

// The fourth launch is one that auto mode probes.
void Fail(bool by_assertion) {
  Work();
  const sample::DeviceArray<int> target(1);
  for (int launch = 1; launch <= 4; ++launch) {
    const bool last = launch == 4;
    Store<<<1, 1>>>(last && !by_assertion ? nullptr : target.data(), last && by_assertion ? -1 : 1);
    std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  }
  std::exit(3);
}

// Spares the descriptors that were opened before CUDA started and those of the driver, without
// which CUDA itself would fail. Every other number then stands for an empty file.
void ReuseDescriptors() {
  Work();
  static std::FILE* const stream = std::tmpfile();
  if (stream == nullptr) std::exit(1);
  const int file = fileno(stream);
  for (int descriptor = 500; descriptor < 1000; ++descriptor) dup2(file, descriptor);
  if (chdir("/") != 0) std::exit(1);
  Work();
  std::this_thread::sleep_for(std::chrono::milliseconds{600});
  struct stat status {};
  fstat(file, &status);
  std::printf("own file has %jd bytes\n", static_cast<intmax_t>(status.st_size));
}

void WorkAndLinger() {
  Work();
  std::this_thread::sleep_for(std::chrono::seconds{1});
}

// Made before CUDA starts, and so destroyed after every exit handler that CUDA or fpprobe adds.
// Whether a call still works by then is up to the driver, so it prints what it gets.
struct LateUser {
  ~LateUser() {
    if (step == nullptr) return;
    void* arguments[] = {&values};
    for (int i = 0; i < kLaunches; ++i) {
      std::printf("late launch %d\n",
                  cuLaunchKernel(step, 1, 1, 1, kThreads, 1, 1, 0, nullptr, arguments, nullptr));
    }
    std::printf("late wait %d\n", cuCtxSynchronize());
    std::printf("late free %s\n", cudaGetErrorName(cudaFree(values)));
  }

  CUfunction step = nullptr;
  float* values = nullptr;
} late_user;

void UseFromDestructors() {
  Work();
  CUcontext context = nullptr;
  CHECK_CUDA(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK_CUDA(cudaGetFuncBySymbol(&late_user.step, reinterpret_cast<void*>(Step)));
  CHECK_CUDA(cudaMalloc(&late_user.values, kThreads * sizeof(float)));
  static const struct TimelyUser {
    ~TimelyUser() { Work(); }
  } timely_user;
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios = {
      {"plain", Work},
      {"fork", [] { WorkAroundChild([] {}); }},
      {"exec", [] { WorkAroundChild([] { execl("/proc/self/exe", "child", "plain", nullptr); }); }},
      {"threads", LaunchFromManyThreads},
      {"meeting", LaunchPairsThatMeet},
      {"reset",
       [] {
         for (int i = 0; i < 2; ++i) {
           Work();
           CHECK_CUDA(cudaDeviceReset());
         }
       }},
      {"destructors", UseFromDestructors},
      {"in-flight",
       [] {
         Work();
         for (int i = 0; i < kLaunches; ++i) Spin<<<1, 1>>>(20'000'000);
       }},
      {"assert", [] { Fail(/*by_assertion=*/true); }},
      {"illegal-access", [] { Fail(/*by_assertion=*/false); }},
      {"descriptors", ReuseDescriptors},
      {"close-all",
       [] {
         Work();
         for (int descriptor = 3; descriptor < 1000; ++descriptor) close(descriptor);
       }},
      {"_exit", [] { WorkAndLinger(), _exit(5); }},
      {"abort", [] { WorkAndLinger(), std::abort(); }},
      {"kill", [] { WorkAndLinger(), static_cast<void>(raise(SIGKILL)); }},
  };
  scenarios.at(argc == 2 ? argv[1] : "")();
}
