// Kernels with known loops, calls, resources and source lines.
#include <cstdio>

__device__ __attribute__((noinline)) float Outlined(float x) { return x * x + 1.0f; }

__device__ __forceinline__ float Inner(float x) { return sqrtf(x); }

__device__ __forceinline__ float Outer(float x) {
  const float root = Inner(x);
  return root * 3.0f;
}

extern "C" __global__ void Straight(float* p) { p[threadIdx.x] = p[threadIdx.x] * 2.5f + 7.0f; }

extern "C" __global__ void Inlining(float* p) {
  const float x = p[threadIdx.x];
  p[threadIdx.x] = Outer(x);
}

extern "C" __global__ void NestedLoops(volatile float* p, int rows, int columns) {
#pragma unroll 1
  for (int i = 0; i < rows; ++i) {
#pragma unroll 1
    for (int j = 0; j < columns; ++j) p[j] = p[j] * 1.5f;
  }
#pragma unroll 1
  for (int i = 0; i < rows; ++i) p[i] = p[i] + 4.0f;
}

extern "C" __global__ void Calling(float* p) { p[0] = Outlined(p[1]) + Outlined(p[2]); }

extern "C" __global__ void Printing(const int* p) { printf("%d\n", *p); }

extern "C" __global__ void __launch_bounds__(128) Resourceful(float* p, const int* index) {
  __shared__ float tile[128];
  float on_stack[64];
#pragma unroll 1
  for (int i = 0; i < 64; ++i) on_stack[i] = p[i];
  on_stack[index[1]] = 0;
  tile[threadIdx.x] = on_stack[index[0]];
  __syncthreads();
  p[threadIdx.x] = tile[127 - threadIdx.x];
}

extern "C" __global__ void Switching(volatile float* p, const int* choice) {
  switch (choice[threadIdx.x]) {
#define CASE(n)                     \
  case n:                           \
    p[n] = p[2 * (n) + 1] * n##.5f; \
    p[40 + (n)] = 0;                \
    break;
    CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9)
  }
}
