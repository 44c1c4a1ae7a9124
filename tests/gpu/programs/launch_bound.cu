// launch_bound THREADS ROUNDS [TWIST] launches quick kernels as fast as it can. In each round, each
// thread makes 998 of those, one slow launch and a memset, and waits. A rare kernel comes a few
// times. It prints how often each kernel ran, by the GPU's count. The twists:
//   surprise   halfway through, one of the quick launches takes 0.2 s
//   graph      halfway through, it captures ten and launches them
//   relay      each round has a new thread, and all is done again after a reset of the device

#include <array>
#include <string>
#include <thread>
#include <vector>

#include "samples/device_array.h"

enum Counter { kQuick, kSlow, kRare, kCleared, kCounters };

__device__ void SpinAndCount(long long cycles, unsigned long long* launches) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  atomicAdd(launches, 1);
}

__global__ void Quick(long long cycles, unsigned long long* all) {
  SpinAndCount(cycles, all + kQuick);
}
__global__ void Slow(unsigned long long* all) { SpinAndCount(500'000, all + kSlow); }
__global__ void Rare(unsigned long long* all) { SpinAndCount(0, all + kRare); }

void LaunchGraph(cudaStream_t stream, unsigned long long* counters) {
  CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int i = 0; i < 10; ++i) Quick<<<1, 1, 0, stream>>>(0, counters);
  cudaGraph_t graph = nullptr;
  CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK_CUDA(cudaGraphInstantiate(&executable, graph));
  CHECK_CUDA(cudaGraphLaunch(executable, stream));
}

void RunRound(int round, int rounds, const std::string& twist, cudaStream_t stream,
              unsigned long long* counters) {
  for (int i = 0; i < 998; ++i) {
    const bool halfway = round == rounds / 2 && i == 500;
    if (halfway && twist == "graph") LaunchGraph(stream, counters);
    Quick<<<1, 1, 0, stream>>>(halfway && twist == "surprise" ? 400'000'000 : 0, counters);
  }
  if (round % (rounds / 4) == 0) Rare<<<1, 1, 0, stream>>>(counters);
  Slow<<<1, 1, 0, stream>>>(counters);
  CHECK_CUDA(cudaMemsetAsync(counters + kCleared, 0, sizeof(*counters), stream));
  CHECK_CUDA(cudaStreamSynchronize(stream));
}

void RunRounds(int rounds, const std::string& twist, unsigned long long* counters) {
  cudaStream_t stream = nullptr;
  CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int round = 0; round < rounds; ++round) {
    if (twist == "relay") {
      std::thread(RunRound, round, rounds, twist, stream, counters).join();
    } else {
      RunRound(round, rounds, twist, stream, counters);
    }
  }
}

void RunThreads(int count, int rounds, const std::string& twist,
                std::array<unsigned long long, kCounters>& totals) {
  const sample::DeviceArray<unsigned long long> counters(
      std::vector<unsigned long long>(kCounters, 0));
  CHECK_CUDA(cudaDeviceSynchronize());
  std::vector<std::thread> threads(count);
  for (std::thread& thread : threads)
    thread = std::thread(RunRounds, rounds, twist, counters.data());
  for (std::thread& thread : threads) thread.join();
  const auto counts = counters.Download();
  for (int i = 0; i < kCounters; ++i) totals[i] += counts[i];
}

int main(int argc, char** argv) {
  if (argc < 3) return EXIT_FAILURE;
  const std::string twist = argc > 3 ? argv[3] : "";
  std::array<unsigned long long, kCounters> counts = {};
  RunThreads(std::stoi(argv[1]), std::stoi(argv[2]), twist, counts);
  if (twist == "relay") {
    CHECK_CUDA(cudaDeviceReset());
    RunThreads(std::stoi(argv[1]), std::stoi(argv[2]), twist, counts);
  }
  std::printf("Quick %llu\nSlow %llu\nRare %llu\n", counts[kQuick], counts[kSlow], counts[kRare]);
}
