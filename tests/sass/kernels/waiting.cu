// Kernels that may wait for others, and kernels that only look as if they might.

extern "C" __global__ void PollsVolatile(volatile int* flag) {
  while (flag[0] == 0) flag[1] = 1;
}

extern "C" __global__ void PollsByAddingZero(int* flag) {
  while (atomicAdd(flag, 0) == 0) {
  }
}

extern "C" __global__ void PollsBehindFence(const int* flag) {
  while (*flag == 0) __threadfence();
}

extern "C" __global__ void TakesLock(int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
}

extern "C" __global__ void PollsBySwapping(int* counter, int target) {
  int seen = *counter;
  while (seen < target) seen = atomicCAS(counter, seen, seen);
}

extern "C" __global__ void RetriesSwap(int* product, const int* factors, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    int seen = *product;
    int expected = 0;
    do {
      expected = seen;
      seen = atomicCAS(product, expected, expected * factors[i]);
    } while (seen != expected);
  }
}

extern "C" __global__ void AddsInLoop(int* total, const int* terms, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) atomicAdd(total, terms[i]);
}

extern "C" __global__ void ReadsOnce(const volatile int* flag, int* copy) { *copy = *flag; }
