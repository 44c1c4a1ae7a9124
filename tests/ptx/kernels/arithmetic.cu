// Kernels that are built with and without each flag and source edit that ptx/edits.h stands for.
// Tests find a line by its comment.

#include <cassert>

#ifndef BOUNDS
#define BOUNDS
#endif

#ifdef DOUBLE_LITERALS
#define LITERAL(x) x
#else
#define LITERAL(x) x##f
#endif

namespace {

__device__ float Root(float x) {
#ifdef FAST_ROOT
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return sqrtf(x);                          // The root to edit.
#endif
}

}  // namespace

__device__ __noinline__ float Ratio(float a, float b) { return a / b; }  // In a callee.

extern "C" {

__global__ void Quotients(float* out, const float* in, int n) {
  float sum = in[0] / 3.0f + 1.0f / sqrtf(in[1]);  // Outside the loop.
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
#ifdef FAST_DIVISION
    sum += __fdividef(in[i], sum) + __fdividef(1.0f, in[i + n]);
#else
    sum += in[i] / sum + 1.0f / in[i + n];  // The divisions to edit.
#endif
    sum = Ratio(sum, Root(in[i]));
  }
  out[0] = sum;
}

__global__ void Library(float* out, const float* in) {
  out[0] = atan2f(in[0], in[1]) + hypotf(in[2], in[3]);
  out[1] = expf(in[4]) + fmaxf(__log2f(in[5]), floorf(in[6])) + static_cast<int>(in[7]);
}

__global__ void Power(float* out, const float* in) { out[0] = powf(in[0], in[1]); }

__global__ void Products(float* out, const float* in) {
  const float shared = in[0] * in[1];
  out[0] = in[2] * in[3] + in[4] * in[5];
  out[1] = (shared + in[6] * in[7]) * shared;
  out[2] = in[8] * in[9] - in[10] * in[11];
  out[3] = 2.0f * in[12] + in[13];
}

__global__ void Literals(float* out, const float* in, int n) {
  float x = in[0];
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    const float sum = x * LITERAL(0.99) + in[i] / LITERAL(3.0) + (i ^ 1) * LITERAL(0.01);
    x = sum > LITERAL(0.1) ? sum : in[1];
  }
  out[0] = sqrt(x * LITERAL(0.3));
}

__global__ void CarriedSum(float* out, const float* in, int n) {
  auto sum = LITERAL(0.0);
#pragma unroll 1
  for (int i = 0; i < n; ++i) sum += in[i] * LITERAL(0.1);
  out[0] = sum;
}

__global__ void TwoLiterals(float* out, const float* in) {
  const float x = in[0];
#ifdef ONE_FLOAT_LITERAL
  out[0] = x * 0.1f;
#else
  out[0] = x * 0.1;                         // The literal to edit.
#endif
  out[1] = x * 0.3;
}

__global__ void TrueDoubles(float* out, const float* in, double* wide, double scale) {
  out[0] = in[0] * wide[0];
  wide[1] = in[1] * 0.1;
  out[1] = in[2] * scale;
  out[2] = in[3] * 1e-300 * 1e299;
}

__global__ void DoubleLibrary(float* out, const float* in) {
  out[0] = exp(in[0] * 0.1);
  out[1] = sin(static_cast<double>(in[1]));
  out[2] = erf(static_cast<double>(in[2]));
  out[3] = sinf(in[3]);
}

__global__ void Checked(float* out, const float* in, int n) {
  assert(in[0] > 0 || n > 3);
  out[0] = in[0] * n;
}

__global__ void CheckedLoop(float* out, const float* in, int size, int n) {
  float sum = 0;
  const int lag = threadIdx.x;
  for (int i = 0; i < n; ++i) {
    assert(i < size);
    assert(i + lag < size);
    sum += in[i] * in[i + lag];
  }
  out[threadIdx.x] = sum;
}

__global__ void CheckedGather(float* out, const float* in, int size, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) {
    const int from = threadIdx.x + 3 * i;
    assert(from < size);
    sum += in[from];
  }
  out[threadIdx.x] = sum;
}

__global__ void BOUNDS Crowded(float* values, int n) {
  constexpr int kValues = 36;
  float v[kValues];
  for (int i = 0; i < kValues; ++i) v[i] = values[i * n];
#pragma unroll 1
  for (int turn = 0; turn < n; ++turn) {
    for (int i = 0; i < kValues; ++i) v[i] = fmaf(v[i], v[(i + 7) % kValues], 1.0f);
  }
  for (int i = 0; i < kValues; ++i) values[i * n] = v[i];
}
}
