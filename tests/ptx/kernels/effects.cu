// Kernels that store each type in each way, and that do what a replay must know of.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cassert>
#include <cstdio>

struct __align__(8) Pair {
  int key;
  float value;
};

__device__ float table[4] = {1, 2, 3, 4};
__device__ float* cursor = table + 1;
__device__ float unused;
__constant__ float weights[2];

__device__ __noinline__ float Twice(float x) { return 2 * x; }
__device__ __noinline__ void Put(float* to, float x) { *to = x; }

extern "C" {

__global__ void Variables(float* out, int i) {
  assert(i > 0);
  out[0] = table[i] + *cursor + weights[i] + sinf(table[2]);
}

__global__ void Types(const float* in, Pair* pair, __half2* halves, __nv_bfloat16* brain,
                      double* wide, char* byte, int* largest, float* constant, int2* copy) {
  *pair = {static_cast<int>(threadIdx.x), in[0] * 3};
  *halves = __floats2half2_rn(in[0], in[1]);
  *brain = __float2bfloat16(in[2]);
  atomicAdd(wide, in[3]);
  *byte = static_cast<char>(in[4]);
  atomicMax(largest, __float_as_int(in[5] * 3));
  constant[0] = 1.0f;
  constant[threadIdx.x + 2] = Twice(in[6]);
  copy[0] = copy[threadIdx.x];
}

__global__ void ThroughSharedMemory(int* out, const float* in) {
  __shared__ int bits[32];
  __shared__ int counts[32];
  bits[threadIdx.x] = __float_as_int(in[threadIdx.x] * 3);
  counts[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[0] = bits[threadIdx.x ^ 1];
  out[2] = counts[threadIdx.x ^ 1];
}

__global__ void Matrix(float* out, int stride) {
  nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, __half, nvcuda::wmma::row_major> a;
  nvcuda::wmma::fragment<nvcuda::wmma::matrix_b, 16, 16, 16, __half, nvcuda::wmma::row_major> b;
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c;
  nvcuda::wmma::fill_fragment(a, 1);
  nvcuda::wmma::fill_fragment(b, 1);
  nvcuda::wmma::fill_fragment(c, 0);
  nvcuda::wmma::mma_sync(c, a, b, c);
  nvcuda::wmma::store_matrix_sync(out, c, stride, nvcuda::wmma::mem_row_major);
}

__global__ void FusedAcrossStore(float* out, const float* __restrict__ in) {
  const float product = in[0] * in[1];
  out[0] = product - in[2];
  out[2] = in[3] - product;
}

__global__ void Prints() { printf("%d\n", threadIdx.x); }
__global__ void Allocates(void** out) { *out = malloc(4); }
__global__ void CallsPointer(float* out, float (*function)(float)) { *out = function(*out); }
__global__ void TakesAddress(float (**out)(float)) { *out = Twice; }
__global__ void StoresToSurface(cudaSurfaceObject_t surface) {
  asm volatile("sust.b.1d.b32.trap [%0, {%1}], {%1};" ::"l"(surface), "r"(0));
}
__global__ void SignalsHost(int* flag) { atomicAdd_system(flag, 1); }

__global__ void Counts(int* counts, const int* keys) { atomicAdd(&counts[keys[threadIdx.x]], 1); }
__global__ void Appends(int* list, int* size) { list[atomicAdd(size, 1)] = threadIdx.x; }
__global__ void FollowsClock(int* out) { out[clock() % 4] = 1; }

__global__ void Clamps(float* out, const float* in, int n) {
  for (int i = 0; i < n; ++i) {
    float x = in[i];
    if (x > 1) x = Twice(x / 3);
    out[i] = x;
  }
}
__global__ void IndexesByValue(float* out, float x) { out[static_cast<int>(x / 3)] = 1; }
__global__ void StoresIfLarge(float* out, float x) {
  if (x / 3 > 1) *out = x;
}
__global__ void CallsIfLarge(float* out, float x) {
  if (x / 3 > 1) Put(out, x);
}
__global__ void IndexesByResult(float* out, float x) { out[__float_as_int(Twice(x))] = 1; }
__global__ void Converges(float* out, float x) {
  while (x > 1) x /= 3;
  *out = x;
}
__global__ void ChecksValue(float x) { assert(x / 3 > 1); }
__global__ void IndexesThroughMemory(float* out, float x) {
  __shared__ int places[32];
  places[threadIdx.x] = static_cast<int>(x / 3);
  __syncthreads();
  out[places[0]] = 1;
}
}
