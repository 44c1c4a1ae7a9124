// Kernels that are compiled for the analyzer's tests, and never run. A test finds a line by the
// word in the comment at its end.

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
