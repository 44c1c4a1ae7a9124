// Kernels that only sm_90a can run: their warps trade registers, or multiply as a group.
template <int kLow, int kHigh>
__device__ void Trade(float* p) {
  // The shuffle shows the compiler that a warp has one role.
  if (__shfl_sync(~0U, threadIdx.x / 128, 0) == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(kLow));
    p[threadIdx.x] += 1.0f;
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(kHigh));
    p[threadIdx.x] *= 3.0f;
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) Trades(float* p) { Trade<40, 232>(p); }

extern "C" __global__ void __launch_bounds__(384, 1) OnlyGivesUp(float* p) {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  p[threadIdx.x] += 1.0f;
}

#define PRODUCT(types)                                                             \
  asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned." types     \
               " {%0,%1,%2,%3}, %4, %4, 1, 1, 1; wgmma.commit_group.sync.aligned;" \
               : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z), "+r"(sums.w)            \
               : "l"(matrix))
#define AWAIT(left) asm volatile("wgmma.wait_group.sync.aligned " #left ";")

extern "C" __global__ void MultipliesInALoop(uint4* p, size_t matrix, int n) {
  uint4 sums = {};
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    PRODUCT("m64n8k8.f32.tf32.tf32");
    AWAIT(1);
  }
  AWAIT(0);
  p[threadIdx.x] = sums;
}

extern "C" __global__ void MultipliesIntoHalves(uint4* p, size_t matrix) {
  uint4 sums = {};
  PRODUCT("m64n16k32.f16.e4m3.e4m3");
  AWAIT(0);
  p[threadIdx.x] = sums;
}

// Its two kinds of warp wait for each other on an mbarrier, each in a loop of its own.
extern "C" __global__ void TakesTurns(float* p, int tiles, int steps) {
  __shared__ unsigned long long barrier;
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(&barrier));
  const auto await = [&](int step) {
    asm volatile(
        "{.reg .pred done; spin: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        "@!done bra spin;}"
        :
        : "r"(address), "r"(step & 1));
  };
  float x = p[threadIdx.x];
#pragma unroll 1
  for (int tile = 0; tile < tiles; ++tile) {
    if (__shfl_sync(~0U, threadIdx.x / 128, 0) == 0) {
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        await(step);
#pragma unroll
        for (int i = 0; i < 50; ++i) x = x * x + 0.25f;
      }
    } else {
#pragma unroll 1
      for (int step = 0; step < steps; ++step) {
        await(step);
#pragma unroll
        for (int i = 0; i < 100; ++i) x = x * x - 0.5f;
      }
    }
#pragma unroll
    for (int i = 0; i < 200; ++i) x = x * x - 0.75f;
  }
  p[threadIdx.x] = x;
}
