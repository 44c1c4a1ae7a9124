// Kernels that wait: for the host ("host-flag"), or for each other's blocks ("grid-barrier"). They
// give up after a while, so that a deadlock fails the program and leaves the GPU usable.

#include <string>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kRounds = 20;

// Traps after about 15 seconds.
__device__ void WaitUntilAtLeast(const volatile unsigned* counter, unsigned target) {
  constexpr int64_t kPatienceCycles = 30'000'000'000;
  const int64_t start = clock64();
  while (*counter < target) {
    if (clock64() - start > kPatienceCycles) __trap();
  }
}

__global__ void WaitForHost(const unsigned* flag, unsigned round, float* values) {
  WaitUntilAtLeast(flag, round);
  values[threadIdx.x] += static_cast<float>(round + threadIdx.x);
}

__global__ void Halve(float* values) { values[threadIdx.x] *= 0.5f; }

__global__ void Negate(float* values) { values[threadIdx.x] = -values[threadIdx.x]; }

// The host sets the flag only after its next launches have returned.
void HostFlag(bool warm_up) {
  constexpr int kThreads = 64;
  const sample::DeviceArray<float> values(kThreads);
  unsigned* flag = nullptr;
  CHECK_CUDA(cudaHostAlloc(&flag, sizeof(*flag), cudaHostAllocMapped));
  *flag = 0;
  // Loading a kernel lazily may wait for the GPU, which would deadlock even without fpprobe.
  cudaFuncAttributes attributes;
  CHECK_CUDA(cudaFuncGetAttributes(&attributes, Halve));
  CHECK_CUDA(cudaFuncGetAttributes(&attributes, Negate));
  if (warm_up) Halve<<<1, kThreads>>>(values.data());
  for (unsigned round = 1; round <= kRounds; ++round) {
    WaitForHost<<<1, kThreads>>>(flag, round, values.data());
    Halve<<<1, kThreads>>>(values.data());
    Negate<<<1, kThreads>>>(values.data());
    CHECK_CUDA(cudaGetLastError());
    *static_cast<volatile unsigned*>(flag) = round;
    if (round % 3 == 0) CHECK_CUDA(cudaDeviceSynchronize());
  }
  sample::PrintChecksum("values", values.Download());
  CHECK_CUDA(cudaFreeHost(flag));
}

constexpr int kBarrierThreads = 256;

// Holds enough live values to be near a register step, past which fewer blocks would be resident.
__global__ void __launch_bounds__(kBarrierThreads, 4)
    MeetAtBarrier(unsigned* arrivals, unsigned round, volatile float* values) {
  constexpr int kNeighbours = 24;
  const unsigned total = gridDim.x * blockDim.x;
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  float neighbours[kNeighbours];
#pragma unroll
  for (int i = 0; i < kNeighbours; ++i) neighbours[i] = values[(index + 257 * i) % total];

  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(arrivals, 1);
    WaitUntilAtLeast(arrivals, round * gridDim.x);
  }
  __syncthreads();

  float mean = values[index] + static_cast<float>(index % 7);
#pragma unroll
  for (const float neighbour : neighbours) mean = 0.5f * (mean + neighbour);
  values[index] = mean + static_cast<float>(index % 5);
}

// Fills the GPU exactly, so the barrier opens only if every block is resident.
void GridBarrier() {
  int sm_count = 0;
  int blocks_per_sm = 0;
  CHECK_CUDA(cudaDeviceGetAttribute(&sm_count, cudaDevAttrMultiProcessorCount, 0));
  CHECK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, MeetAtBarrier,
                                                           kBarrierThreads, 0));
  // First a grid that a twin surely fits, then one that it may not.
  for (const int blocks : {sm_count, sm_count * blocks_per_sm}) {
    const sample::DeviceArray<unsigned> arrivals(1);
    const sample::DeviceArray<float> values(blocks * kBarrierThreads);
    for (unsigned round = 1; round <= kRounds; ++round) {
      MeetAtBarrier<<<blocks, kBarrierThreads>>>(arrivals.data(), round, values.data());
      CHECK_CUDA(cudaGetLastError());
    }
    sample::PrintChecksum("values", values.Download());
  }
}

int main(int argc, char** argv) {
  const std::string name = argc == 2 ? argv[1] : "";
  if (name == "host-flag" || name == "warm-host-flag") {
    HostFlag(name != "host-flag");
  } else if (name == "grid-barrier") {
    GridBarrier();
  } else {
    std::fprintf(stderr, "usage: waiting [warm-]host-flag|grid-barrier\n");
    return 2;
  }
}
