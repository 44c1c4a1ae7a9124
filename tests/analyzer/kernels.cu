// Kernels that are compiled for the analyzer's tests, and never run. A test finds a line by the
// word in the comment at its end.

#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void
#define REPEAT _Pragma("unroll 1") for (int i = 0; i < n; ++i)

KERNEL Polynomial(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT x = (x * 0.25f + 0.3f) * x + 0.1f;
  data[threadIdx.x] = x;
}

KERNEL Promoted(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT {
    x = (x * 0.27 + 0.3) * x + 0.1;  // literals
  }
  data[threadIdx.x] = x;
}

KERNEL PromotedSine(float* data) { data[threadIdx.x] = sin(data[threadIdx.x] * 3.14); }

KERNEL PromotedPower(float* data) { data[threadIdx.x] = pow(data[threadIdx.x], 2.7); }

KERNEL DoubleData(const double* in, const float* weights, float* out) {
  out[threadIdx.x] = in[threadIdx.x] * weights[threadIdx.x] + 0.1;
}

KERNEL DoubleVectors(const double2* in, const float* weights, float* out) {
  const double2 pair = in[threadIdx.x];
  out[threadIdx.x] = pair.x * weights[threadIdx.x] + pair.y;
}

KERNEL DoubleSum(const float* in, double* sum, int n) {
  double total = 0;
  REPEAT total += in[i];
  atomicAdd(sum, total);
}

KERNEL DoubleDivide(double* data, int n) {
  double x = data[threadIdx.x];
  REPEAT x = (x + 1) / (x + 2);
  data[threadIdx.x] = x;
}

KERNEL Sine(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT x += sinf(x);
  data[threadIdx.x] = x;
}

KERNEL Divide(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT {
    x = (x + 1) / (x + 2);  // division
  }
  data[threadIdx.x] = x;
}

KERNEL OnlyRoot(float* data) { data[threadIdx.x] = sqrtf(data[threadIdx.x]); }

KERNEL Roots(float* data, double* wide) {
  data[0] = sqrtf(data[0]);       // plain
  data[1] = __fsqrt_rn(data[1]);  // rounded
  wide[0] = sqrt(wide[0]);        // wide
}

KERNEL InverseRoot(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT x += rsqrtf(x);
  data[threadIdx.x] = x;
}

KERNEL AtomicSum(const float* in, float* sum) { atomicAdd(sum, in[threadIdx.x] * 3); }

KERNEL ManyValues(float* data, int n) {
  constexpr int kValues = 56;
  float values[kValues];
#pragma unroll
  for (int j = 0; j < kValues; ++j) values[j] = data[threadIdx.x + 1024 * j];
  REPEAT {
#pragma unroll
    for (int j = 0; j < kValues; ++j) values[j] += values[(j + 1) % kValues] * 0.5f;
  }
#pragma unroll
  for (int j = 0; j < kValues; ++j) data[threadIdx.x + 1024 * j] = values[j];
}

struct Table {
  float entries[128];
};
KERNEL TableInPlace(const __grid_constant__ Table table, float* data, int n) {
  data[threadIdx.x] = table.entries[n];
}
KERNEL TableCopied(Table table, float* data, int n) {
  table.entries[n / 2] = 0;
  data[threadIdx.x] = table.entries[n];
}

KERNEL Tanh(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT x += tanhf(x);
  data[threadIdx.x] = x;
}

// Double on purpose, though only floats go in and come out.
KERNEL DoubleAccumulator(const float* in, float* sum, int n) {
  double total = 0;
  REPEAT total += in[i];
  sum[threadIdx.x] = total;
}

KERNEL DoublePolynomial(double* data, int n) {
  double x = data[threadIdx.x];
  REPEAT x = (x * 0.25 + 0.3) * x + 0.1;
  data[threadIdx.x] = x;
}

KERNEL Asserting(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT {
    assert(x < 1);  // assertion
    x = (x * 0.25f + 0.3f) * x + 0.1f;
  }
  data[threadIdx.x] = x;
}

KERNEL Printing(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT {
    if (x > 1) printf("%f\n", x);
    x = (x * 0.25f + 0.3f) * x + 0.1f;
  }
  data[threadIdx.x] = x;
}

__device__ __attribute__((noinline)) float Advance(float x) {
  return (x * 0.25f + 0.3f) * x + 0.1f;
}

KERNEL Calling(float* data, int n) {
  float x = data[threadIdx.x];
  REPEAT x = Advance(x);
  data[threadIdx.x] = x;
}

template <int kIterations, int kUnrolling>
__device__ void Iterate(float* data) {
  float x = data[threadIdx.x];
#pragma unroll kUnrolling
  for (int i = 0; i < kIterations; ++i) x = x * x + 0.1f;
  data[threadIdx.x] = x;
}
KERNEL Unrolled(float* data) { Iterate<20000, 16>(data); }
KERNEL Rolled(float* data) { Iterate<20000, 1>(data); }
KERNEL Longer(float* data) { Iterate<30000, 16>(data); }

KERNEL Bloated(float* data) { Iterate<20000, 2500>(data); }

__device__ void SumWindow(float* data, int width) {
  float sum = 0;
  for (int i = 0; i < width; ++i) sum += data[threadIdx.x + i];
  data[threadIdx.x] = sum;
}
KERNEL ConstantWindow(float* data) { SumWindow(data, 12); }
KERNEL VariableWindow(float* data, int width) { SumWindow(data, width); }

// Sums `data` at the index that an expression of i gives.
#define SUM_AT(name, Counter, index)                                                              \
  KERNEL name(float* data, Counter n, Counter size) {                                             \
    float sum = 0;                                                                                \
    _Pragma("unroll 1") for (Counter i = threadIdx.x; i < n; i += blockDim.x) sum += data[index]; \
    data[threadIdx.x] = sum;                                                                      \
  }
SUM_AT(Coalesced, int, i)
SUM_AT(Strided, int, i* size)
SUM_AT(Masked, unsigned, i& size)
SUM_AT(Modulo, unsigned, i % size)
SUM_AT(WideModulo, size_t, i % size)

template <typename Four>
__device__ void SumFours(const Four* in, float* out, int n) {
  float sum = 0;
  REPEAT {
    const Four four = in[threadIdx.x + 256 * i];
    sum += four.x * four.y + four.z * four.w;
  }
  out[threadIdx.x] = sum;
}
struct Unaligned {
  float x, y, z, w;
};
KERNEL VectorLoads(const float4* in, float* out, int n) { SumFours(in, out, n); }
KERNEL ScalarLoads(const Unaligned* in, float* out, int n) { SumFours(in, out, n); }

KERNEL Restricted(const float* __restrict__ in, float* __restrict__ out, int n) {
  REPEAT out[threadIdx.x] += in[threadIdx.x + 256 * i];
}
KERNEL Aliasing(const float* in, float* out, int n) {
  REPEAT out[threadIdx.x] += in[threadIdx.x + 256 * i];
}

KERNEL PlainProduct(const float* a, const float* b, float* c, int n) {
  float sum = 0;
  REPEAT sum += a[blockIdx.x * n + i] * b[i * n + threadIdx.x];
  c[threadIdx.x] = sum;
}
KERNEL IndexedRows(const int* rows, const float* b, float* c, int n) {
  float sum = 0;
  REPEAT sum = sum * 0.5f + b[rows[i] * n + threadIdx.x];
  c[threadIdx.x] = sum;
}

KERNEL Textured(cudaTextureObject_t texture, float* data) {
  float4 texel;
  asm("tex.1d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
      : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
      : "l"(texture), "r"(threadIdx.x));
  data[threadIdx.x] = texel.x;
}

template <int kRow>
__device__ void SumColumn(float* data, int n) {
  __shared__ float tile[32][kRow];
  tile[threadIdx.x / 32][threadIdx.x % 32] = data[threadIdx.x];
  __syncthreads();
  float sum = 0;
  REPEAT sum += tile[threadIdx.x % 32][i % 32];  // column
  data[threadIdx.x] = sum;
}
KERNEL Padded(float* data, int n) { SumColumn<33>(data, n); }
KERNEL Conflicting(float* data, int n) { SumColumn<32>(data, n); }

KERNEL NativeAtomic(int* totals, int n) { REPEAT atomicAdd(totals + threadIdx.x, i); }
KERNEL SwappingAtomic(int* totals, int n) {
  REPEAT {
    for (int seen = 0, old = 1; seen != old;) {
      old = seen;
      seen = atomicCAS(totals + threadIdx.x, old, old + i);
    }
  }
}
__device__ int BlockTotal(const float* in, int n) {
  __shared__ float total;
  REPEAT atomicAdd(&total, in[i]);
  __syncthreads();
  return static_cast<int>(total);
}
KERNEL AddTotals(const float* in, int* totals, int n) {
  atomicAdd(totals + threadIdx.x, BlockTotal(in, n));
}
KERNEL AddTotalsAnywhere(const float* in, int* totals, int n) {
  __shared__ int own[1024];
  atomicAdd((n > 7 ? totals : own) + threadIdx.x, BlockTotal(in, n));
}
KERNEL SwapTotals(const float* in, int* totals, int n) {
  const int total = BlockTotal(in, n);
  for (int seen = 0, old = 1; seen != old;) {
    old = seen;
    seen = atomicCAS(totals + threadIdx.x, old, old + total);  // retried
  }
}
KERNEL InsertTotals(const float* in, int* slots, int n) {
  const int total = BlockTotal(in, n);
  for (int slot = threadIdx.x; atomicCAS(slots + slot, 0, total) != 0;) slot = (slot + 1) & n;
}

// With kGeneric the compiler can't tell which memory the result points to.
template <bool kGeneric, bool kShared = false>
__device__ int* Table(int* table, int n) {
  __shared__ int own[1024];
  own[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  table[threadIdx.x] = own[threadIdx.x ^ 1];
  return (kGeneric ? n < 7 : kShared) ? own : table;
}
__device__ void CountIn(int* table, int n) { REPEAT atomicAdd(table + threadIdx.x + i, i); }
__device__ void SwapIn(int* table, int n) {
  for (int seen = 0, old = 1; seen != old;) {
    old = seen;
    seen = atomicCAS(table + threadIdx.x, old, old + n);
  }
}
template <int kStride>
__device__ void SumOf(const int* table, int* sums, int n) {
  int sum = 0;
  REPEAT sum += table[kStride * threadIdx.x + 32 * i];
  sums[threadIdx.x] = sum;
}
KERNEL CountGlobal(int* table, int n) { CountIn(Table<false>(table, n), n); }
KERNEL CountGeneric(int* table, int n) { CountIn(Table<true>(table, n), n); }
KERNEL SwapGlobal(int* table, int n) { SwapIn(Table<false>(table, n), n); }
KERNEL SwapGeneric(int* table, int n) { SwapIn(Table<true>(table, n), n); }
KERNEL RowsGlobal(int* table, int n) { SumOf<1>(Table<false>(table, n), table, n); }
KERNEL RowsGeneric(int* table, int n) { SumOf<1>(Table<true>(table, n), table, n); }
KERNEL ColumnsGlobal(int* table, int n) { SumOf<32>(Table<false>(table, n), table, n); }
KERNEL ColumnsGeneric(int* table, int n) { SumOf<32>(Table<true>(table, n), table, n); }
KERNEL ColumnsShared(int* table, int n) { SumOf<32>(Table<false, true>(table, n), table, n); }

KERNEL WarpSum(const float* in, float* sum) {
  float x = in[threadIdx.x] * 3;
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0U, x, step);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, x);
}

template <int kLanesTogether>
__device__ void TakeSides(float* data, int n) {
  float x = data[threadIdx.x];
  if ((threadIdx.x & kLanesTogether) != 0) {
    REPEAT x = x * x + 0.1f;
  } else {
    REPEAT x = x * 0.5f + 0.2f;
  }
  data[threadIdx.x] = x;
}
KERNEL SidesByWarp(float* data, int n) { TakeSides<32>(data, n); }
KERNEL SidesByLane(float* data, int n) { TakeSides<1>(data, n); }

#define MATRIX_PRODUCT(name, instruction)                                  \
  KERNEL name(float* data, unsigned bits, int n) {                         \
    float4 d = {};                                                         \
    REPEAT asm(instruction " {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};" \
               : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)                \
               : "r"(bits));                                               \
    data[threadIdx.x] = d.x;                                               \
  }
MATRIX_PRODUCT(HalfProduct, "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32")
MATRIX_PRODUCT(Tf32Product, "mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32")

template <int kBetweenWaits>
__device__ void MultiplyAsynchronously(float* data, size_t matrix, int n) {
  float4 d = {};
  REPEAT {
    asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
    for (int j = 0; j < kBetweenWaits; ++j) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0,%1,%2,%3}, %4, %4, 1, 1, 1;"
          : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)
          : "l"(matrix + j));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
  }
  data[threadIdx.x] = d.x;
}
KERNEL Batched(float* data, size_t matrix, int n) { MultiplyAsynchronously<4>(data, matrix, n); }
KERNEL Serialised(float* data, size_t matrix, int n) { MultiplyAsynchronously<1>(data, matrix, n); }

KERNEL TreeSum(float* data) {
  __shared__ float sums[1024];
  sums[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }
  data[threadIdx.x] = sums[0];
}

KERNEL ShuffleSum(float* data) {
  __shared__ float sums[32];
  float sum = data[threadIdx.x];
  for (int half = 16; half > 0; half /= 2) sum += __shfl_xor_sync(~0U, sum, half);
  sums[threadIdx.x / 32] = sum;
  __syncthreads();
  data[threadIdx.x] = sums[0] + sums[1];
}

KERNEL ReduxSum(float* data) {
  __shared__ float sums[32];
  sums[threadIdx.x / 32] =
      static_cast<float>(__reduce_add_sync(~0U, __float2int_rn(data[threadIdx.x])));
  __syncthreads();
  float sum = sums[0];
  for (int warp = 1; warp < 8; ++warp) sum += sums[warp];
  data[threadIdx.x] = sum;
}
