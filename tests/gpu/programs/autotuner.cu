// Picks the faster of two settings of a kernel, many times over, as an autotuner does. The faster
// one is timed from the kernel's second launch on, which is the first that fpprobe samples.
//
// usage: autotuner clock|events TIMED_LAUNCHES STEPS
#include <cstdio>
#include <string>
#include <utility>

#include "samples/check_cuda.h"
#include "samples/device_array.h"
#include "samples/stopwatch.h"

constexpr int kBlocks = 1024;
constexpr int kThreads = 256;
constexpr int kContests = 20;

// Each contest has a kernel of its own, which no earlier one has warmed.
template <int kContest>
__global__ void Relax(float* values, int steps) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  float value = values[i];
#pragma unroll 16
  for (int step = 0; step < steps; ++step) value = value * 0.5f + (kContest + 1.0f);
  values[i] = value;
}

struct Timer {
  template <typename Launch>
  double MsOf(const Launch& launch) const {
    CHECK_CUDA(cudaDeviceSynchronize());
    const sample::Stopwatch stopwatch;
    if (uses_events) CHECK_CUDA(cudaEventRecord(start));
    for (int i = 0; i < launches; ++i) launch();
    if (uses_events) CHECK_CUDA(cudaEventRecord(stop));
    CHECK_CUDA(cudaDeviceSynchronize());
    if (!uses_events) return stopwatch.ElapsedMs();
    float ms = 0;
    CHECK_CUDA(cudaEventElapsedTime(&ms, start, stop));
    return ms;
  }

  bool uses_events;
  int launches;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
};

template <int kContest>
void RunContest(const Timer& timer, float* values, int steps) {
  const auto fast = [&] { Relax<kContest><<<kBlocks, kThreads>>>(values, steps); };
  const auto slow = [&] { Relax<kContest><<<kBlocks, kThreads>>>(values, steps + steps / 5); };
  fast();
  const double fast_ms = timer.MsOf(fast);
  slow();
  slow();
  std::printf("%.5f %.5f\n", fast_ms, timer.MsOf(slow));
}

template <int... kContest>
void RunContests(const Timer& timer, int steps, std::integer_sequence<int, kContest...>) {
  const sample::DeviceArray<float> values(size_t{kBlocks} * kThreads);
  // The clock and the events are slow the first time.
  timer.MsOf([] {});
  (RunContest<kContest>(timer, values.data(), steps), ...);
}

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: autotuner clock|events TIMED_LAUNCHES STEPS\n");
    return 2;
  }
  Timer timer{std::string(argv[1]) == "events", std::stoi(argv[2])};
  CHECK_CUDA(cudaEventCreate(&timer.start));
  CHECK_CUDA(cudaEventCreate(&timer.stop));
  RunContests(timer, std::stoi(argv[3]), std::make_integer_sequence<int, kContests>());
}
