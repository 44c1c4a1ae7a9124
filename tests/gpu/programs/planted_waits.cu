// Kernels that each spend their time on one known thing. Chase also times itself.
#include <cuda_pipeline.h>

#include <cstdio>
#include <vector>

#include "samples/check_cuda.h"
#include "samples/device_array.h"

constexpr int kBlocks = 8192;
constexpr int kThreads = 256;
constexpr int kLaunches = 6;
constexpr unsigned kLinks = 1U << 26;
constexpr int kHops = 64;

__constant__ float table[256];

__device__ unsigned ThreadNumber() { return blockIdx.x * kThreads + threadIdx.x; }

__device__ float Squarings(float x, int steps) {
  for (int step = 0; step < steps; ++step) x = x * x + 0.25f;
  return x;
}

extern "C" __global__ void Link(unsigned* links) {
  for (unsigned i = ThreadNumber(); i < kLinks; i += kBlocks * kThreads) {
    links[i] = (i * 1664525U + 1013904223U) % kLinks;
  }
}

extern "C" __global__ void Compute(float* out, int steps) {
  out[ThreadNumber()] = Squarings(0.001f * static_cast<float>(threadIdx.x), steps);
}

extern "C" __global__ void Chase(const unsigned* links, unsigned* cycles, int hops) {
  unsigned at = ThreadNumber() / warpSize * 997 % kLinks;
  const long long began = clock64();
#pragma unroll 1
  for (int hop = 0; hop < hops; ++hop) at = links[at];
  if (at != kLinks) cycles[ThreadNumber()] = static_cast<unsigned>(clock64() - began);
}

// Seven warps of eight wait for the first.
extern "C" __global__ void Meet(float* out, int rounds, int steps) {
  float x = 0.001f * static_cast<float>(threadIdx.x);
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x < warpSize) x = Squarings(x, steps);
    __syncthreads();
  }
  out[ThreadNumber()] = x;
}

extern "C" __global__ void Vote(float* out, int rounds, int steps) {
  float x = 0.001f * static_cast<float>(threadIdx.x);
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x < warpSize) x = Squarings(x, steps);
    if (__syncthreads_or(x < 0.0f)) break;
  }
  out[ThreadNumber()] = x;
}

// The same, with arithmetic that the compiler can put right behind the barrier.
extern "C" __global__ void MeetAndGoOn(const unsigned* __restrict__ links, float* out, int rounds,
                                       int steps) {
  float x = 0.001f * static_cast<float>(threadIdx.x);
  unsigned at = blockIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    __syncthreads();
    at = at * 5 + 1;
    x = Squarings(x + (links[at % kThreads] == kLinks ? 1.0f : 0.0f),
                  threadIdx.x < warpSize ? steps : 0);
  }
  out[ThreadNumber()] = x;
}

extern "C" __global__ void Fence(float* out, int rounds) {
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    out[ThreadNumber()] = static_cast<float>(round);
    __threadfence();
  }
}

extern "C" __global__ void Copy(const unsigned* links, unsigned* out, int rounds) {
  __shared__ unsigned staged[kThreads];
  unsigned sum = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    __pipeline_memcpy_async(&staged[threadIdx.x],
                            &links[round * kBlocks * kThreads + ThreadNumber()], sizeof(unsigned));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    sum += staged[threadIdx.x];
  }
  out[ThreadNumber()] = sum;
}

// The lanes of a warp read eight addresses.
extern "C" __global__ void LookUp(float* out, int rounds) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round) sum += table[(threadIdx.x % 8 + round) % 256];
  out[ThreadNumber()] = sum;
}

// One block takes far longer than all the others together.
extern "C" __global__ void Straggle(float* out, int steps, int long_steps) {
  out[ThreadNumber()] = Squarings(0.25f, blockIdx.x == kBlocks - 7 ? long_steps : steps);
}

int main() {
  sample::DeviceArray<unsigned> links(kLinks);
  sample::DeviceArray<unsigned> words(kBlocks * kThreads);
  sample::DeviceArray<float> out(kBlocks * kThreads);
  Link<<<kBlocks, kThreads>>>(links.data());
  // In a row, since the shortest would be too short to probe in an idle stream.
  const auto repeat = [](auto launch) {
    for (int i = 0; i < kLaunches; ++i) launch();
    CHECK_CUDA(cudaDeviceSynchronize());
  };
  repeat([&] { Compute<<<kBlocks, kThreads>>>(out.data(), 8192); });
  repeat([&] { Meet<<<kBlocks, kThreads>>>(out.data(), 16, 512); });
  repeat([&] { Vote<<<kBlocks, kThreads>>>(out.data(), 16, 512); });
  repeat([&] { MeetAndGoOn<<<kBlocks, kThreads>>>(links.data(), out.data(), 16, 512); });
  repeat([&] { Fence<<<kBlocks, kThreads>>>(out.data(), 16); });
  repeat([&] { Copy<<<kBlocks, kThreads>>>(links.data(), words.data(), 32); });
  repeat([&] { LookUp<<<kBlocks, kThreads>>>(out.data(), 64); });
  repeat([&] { Straggle<<<kBlocks, kThreads>>>(out.data(), 1024, 1 << 19); });
  repeat([&] { Chase<<<kBlocks, kThreads>>>(links.data(), words.data(), kHops); });
  double cycles = 0;
  for (const unsigned of_thread : words.Download()) cycles += of_thread;
  std::printf("%.0f\n", cycles / kBlocks / kThreads);
}
