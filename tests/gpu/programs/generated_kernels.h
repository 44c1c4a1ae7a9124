// What the kernels from rig/kernel_generator.py call, and the host code that runs them.

#ifndef FPPROBE_TESTS_GPU_PROGRAMS_GENERATED_KERNELS_H_
#define FPPROBE_TESTS_GPU_PROGRAMS_GENERATED_KERNELS_H_

#include <cuda_fp16.h>

#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"
#include "samples/random.h"

// Every table and array has this many words.
constexpr int kTableSize = 256;
constexpr int kOutputsPerThread = 5;

// NOLINTBEGIN(misc-definitions-in-headers): a generated program has one source file.
// The host changes these two between launches.
__constant__ unsigned constant_table[kTableSize];
__device__ unsigned device_table[kTableSize];
// Kernels add to these and never read them, so the order of threads does not show.
__device__ unsigned device_tallies[kTableSize];
#ifdef WITH_MANAGED
__managed__ unsigned managed_tallies[kTableSize];
#endif
// Holds an address that the loader fills in.
__device__ const unsigned* table_pointer = device_table;

__device__ __noinline__ unsigned Scramble(unsigned x, unsigned y) {
  return (x ^ (y >> 7)) * 2654435761u + constant_table[y % kTableSize];
}

__device__ __noinline__ unsigned ScrambleTwice(unsigned x, unsigned y) {
  return x % 3 == 0 ? y + 1 : Scramble(Scramble(x, y), device_table[x % kTableSize]);
}

__device__ __noinline__ unsigned Recurse(unsigned x, unsigned depth) {
  return depth == 0 ? x : Recurse(x * 3 + 1, depth - 1) ^ (x >> depth);
}

__device__ __noinline__ double Blend(float f, double d) { return d / (1.5 + f * f) + 0.25; }

// Takes a generic pointer: to local, shared or global memory.
__device__ __noinline__ unsigned ReadThrough(const unsigned* words, unsigned index) {
  return words[index] + 1;
}
// NOLINTEND(misc-definitions-in-headers)

// Ordinary values in most threads; in the others any bits at all, or a subnormal.
__device__ inline float FloatFrom(unsigned bits) {
  if (bits % 16 == 0) return __uint_as_float(bits * 2654435761u);
  if (bits % 16 == 1) return __uint_as_float(bits >> 2);
  return static_cast<float>(bits % 4001) * 0.002f - 4.0f;
}

__device__ inline double DoubleFrom(unsigned bits) {
  return bits % 8 == 0 ? __hiloint2double(static_cast<int>(bits >> 6), 1) : FloatFrom(bits);
}

struct GeneratedKernel {
  const char* name;
  void (*function)(const unsigned* inputs, unsigned* outputs, unsigned* tallies);
  dim3 grid;
  dim3 block;
};

inline std::vector<unsigned> RandomTable(sample::Random& random) {
  std::vector<unsigned> words(kTableSize);
  for (unsigned& word : words) word = random.Next();
  return words;
}

// Launches each kernel a few times, and prints one checksum of all that it may have written.
inline void RunKernels(const std::vector<GeneratedKernel>& kernels) {
  constexpr int kLaunches = 4;
  constexpr size_t kTableBytes = kTableSize * sizeof(unsigned);
  sample::Random random;
  for (const GeneratedKernel& kernel : kernels) {
    const size_t threads = kernel.grid.x * kernel.block.x * kernel.block.y;
    const sample::DeviceArray<unsigned> inputs(RandomTable(random));
    const sample::DeviceArray<unsigned> outputs(threads * kOutputsPerThread);
    const sample::DeviceArray<unsigned> tallies(kTableSize);
    std::vector<unsigned> table(kTableSize);
    CHECK_CUDA(cudaMemcpyToSymbol(device_tallies, table.data(), kTableBytes));
    for (int launch = 0; launch < kLaunches; ++launch) {
      CHECK_CUDA(cudaMemcpyToSymbol(constant_table, RandomTable(random).data(), kTableBytes));
      CHECK_CUDA(cudaMemcpyToSymbol(device_table, RandomTable(random).data(), kTableBytes));
      kernel.function<<<kernel.grid, kernel.block, kTableBytes>>>(inputs.data(), outputs.data(),
                                                                  tallies.data());
      CHECK_CUDA(cudaGetLastError());
    }
    if (const cudaError_t status = cudaDeviceSynchronize(); status != cudaSuccess) {
      std::fprintf(stderr, "%s failed: %s\n", kernel.name, cudaGetErrorString(status));
      std::exit(EXIT_FAILURE);
    }

    std::vector<unsigned> written = outputs.Download();
    const auto append = [&](const std::vector<unsigned>& words) {
      written.insert(written.end(), words.begin(), words.end());
    };
    append(tallies.Download());
    CHECK_CUDA(cudaMemcpyFromSymbol(table.data(), device_tallies, kTableBytes));
    append(table);
#ifdef WITH_MANAGED
    for (int i = 0; i < kTableSize; ++i) {
      written.push_back(managed_tallies[i]);
      managed_tallies[i] = 0;
    }
#endif
    sample::PrintChecksum(kernel.name, written);
  }
}

#endif  // FPPROBE_TESTS_GPU_PROGRAMS_GENERATED_KERNELS_H_
