// What Hopper kernels with producer and consumer warps are made of.
extern "C" __global__ void __launch_bounds__(384, 1) GivesUpRegisters(float* p) {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  p[threadIdx.x] += 1.0f;
}

extern "C" __global__ void ArrivesAtMbarrier(unsigned barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" : : "r"(barrier));
}
