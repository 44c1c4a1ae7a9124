// Kernels with one floating-point instruction each. The arguments are a folder and the names of
// kernels. Each is launched once on the rows in NAME.in, and its results go to NAME.out.

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "samples/checksum.h"
#include "samples/device_array.h"

constexpr int kThreads = 96;

// An operand is in the lowest bits. Matrices take all ten words.
struct alignas(8) Row {
  union {
    uint32_t words[10];
    uint64_t operands[3];
  };
  uint32_t repeats;
};

struct Result {
  uint32_t words[4];
};

using Kernel = void (*)(const Row*, int, Result*);

std::map<std::string, Kernel>& Kernels() {
  static std::map<std::string, Kernel> kernels;
  return kernels;
}

// NOLINTBEGIN(readability-identifier-naming): the test splits a kernel's name at its underscores.

// The body reads `row` and writes `result`.
#define KERNEL(name, ...)                                                        \
  extern "C" __global__ void name(const Row* rows, int count, Result* results) { \
    const int index = blockIdx.x * blockDim.x + threadIdx.x;                     \
    if (index >= count) return;                                                  \
    const Row row = rows[index];                                                 \
    Result result = {};                                                          \
    __VA_ARGS__;                                                                 \
    results[index] = result;                                                     \
  }                                                                              \
  const bool has_##name = Kernels().emplace(#name, name).second;

// `code` is PTX. It reads x, y and z of `from` bits and the repeat count n, and writes r.
#define PLANTED(name, from, to, code)                                                            \
  KERNEL(                                                                                        \
      name, uint64_t bits = 0;                                                                   \
      asm("{ .reg .b" #from " x, y, z; .reg .b" #to " r; .reg .b32 n; .reg .pred p;"             \
          "cvt.u" #from ".u64 x, %1; cvt.u" #from ".u64 y, %2; cvt.u" #from ".u64 z, %3;"        \
          "mov.b32 n, %4;" code "; cvt.u64.u" #to " %0, r; }"                                    \
          : "=l"(bits)                                                                           \
          : "l"(row.operands[0]), "l"(row.operands[1]), "l"(row.operands[2]), "r"(row.repeats)); \
      result = {{static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)}})

// In Divergent, lanes leave the loop at different times, and the result overwrites an input.
#define ARITHMETIC(name, bits, type)                                              \
  PLANTED(Add_##name, bits, bits, "add.rn" type " r, x, y")                       \
  PLANTED(Multiply_##name, bits, bits, "mul.rn" type " r, x, y")                  \
  PLANTED(Fuse_##name, bits, bits, "fma.rn" type " r, x, y, z")                   \
  PLANTED(Predicated_##name, bits, bits,                                          \
          "mov.b" #bits " r, x; setp.lt.u32 p, n, 3; @p bra done; mul.rn" type    \
          " r, x, y; done: "                                                      \
          "mov.b32 n, 0")                                                         \
  PLANTED(Divergent_##name, bits, bits,                                           \
          "mov.b" #bits                                                           \
          " r, x; again: .pragma \"nounroll\"; setp.eq.u32 p, n, 0; @p bra done;" \
          "mul.rn" type " r, r, y; sub.u32 n, n, 1; bra again; done: mov.b32 n, 0")

ARITHMETIC(fp64, 64, ".f64")
ARITHMETIC(fp32, 32, ".f32")
ARITHMETIC(fp32_ftz, 32, ".ftz.f32")
ARITHMETIC(fp16, 16, ".f16")
ARITHMETIC(fp16x2, 32, ".f16x2")
ARITHMETIC(fp16x2_ftz, 32, ".ftz.f16x2")
ARITHMETIC(bf16, 16, ".bf16")
ARITHMETIC(bf16x2, 32, ".bf16x2")

// In these types the signs become modifiers of the one instruction.
#define NEGATED(name, bits, type)         \
  PLANTED(FuseNegated_##name, bits, bits, \
          "neg" type " z, z; abs" type " y, y; fma.rn" type " r, x, y, z")

NEGATED(fp32_ftz, 32, ".ftz.f32")
NEGATED(fp16x2, 32, ".f16x2")

// The predicate that keeps the product is only known after it.
PLANTED(Selected_fp32, 32, 32, "mul.rn.f32 r, x, y; setp.ltu.f32 p, r, z; selp.b32 r, r, n, p")
// The special-function unit flushes its input whatever the flags.
PLANTED(InverseRoot_fp32_ftz, 32, 32, "rsqrt.approx.ftz.f32 r, x")

PLANTED(Convert_fp64_fp32, 64, 32, "cvt.rn.f32.f64 r, x")
PLANTED(Convert_fp64_fp16, 64, 16, "cvt.rn.f16.f64 r, x")
PLANTED(Convert_fp32_fp16, 32, 16, "cvt.rn.f16.f32 r, x")
PLANTED(Convert_fp32_bf16, 32, 16, "cvt.rn.bf16.f32 r, x")
PLANTED(Convert_fp16x2_e4m3, 32, 16, "cvt.rn.satfinite.e4m3x2.f16x2 r, x")
PLANTED(Convert_fp16x2_e5m2, 32, 16, "cvt.rn.satfinite.e5m2x2.f16x2 r, x")
PLANTED(Pack_fp32_fp16, 32, 32, "cvt.rn.f16x2.f32 r, y, x")
PLANTED(Pack_fp32_bf16, 32, 32, "cvt.rn.bf16x2.f32 r, y, x")
PLANTED(Pack_fp32_e4m3, 32, 16, "cvt.rn.satfinite.e4m3x2.f32 r, y, x")
PLANTED(Pack_fp32_e5m2, 32, 16, "cvt.rn.satfinite.e5m2x2.f32 r, y, x")
PLANTED(Widen_fp16, 16, 32, "cvt.f32.f16 r, x")
PLANTED(Widen_e4m3x2, 16, 32, "cvt.rn.f16x2.e4m3x2 r, x")
PLANTED(Widen_e5m2x2, 16, 32, "cvt.rn.f16x2.e5m2x2 r, x")

#define MATRIX(name, shape_and_types, result_and_addend)                                           \
  KERNEL(name, const uint32_t* in = row.words; uint32_t* out = result.words;                       \
         asm("mma.sync.aligned." shape_and_types " " result_and_addend ";"                         \
             : "+r"(out[0]), "+r"(out[1]), "+r"(out[2]), "+r"(out[3])                              \
             : "r"(in[0]), "r"(in[1]), "r"(in[2]), "r"(in[3]), "r"(in[4]), "r"(in[5]), "r"(in[6]), \
               "r"(in[7]), "r"(in[8]), "r"(in[9])))
#define IN_FP32 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13}"
#define IN_FP16 "{%0, %1}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11}"

MATRIX(Matrix_fp16x2_fp16x2, "m16n8k16.row.col.f16.f16.f16.f16", IN_FP16)
MATRIX(Matrix_fp16x2_fp32, "m16n8k16.row.col.f32.f16.f16.f32", IN_FP32)
MATRIX(Matrix_bf16x2_fp32, "m16n8k16.row.col.f32.bf16.bf16.f32", IN_FP32)
MATRIX(Matrix_fp32_fp32, "m16n8k8.row.col.f32.tf32.tf32.f32", IN_FP32)
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    const std::string stem = std::string(argv[1]) + "/" + argv[i];
    std::ifstream in(stem + ".in", std::ios::binary);
    std::vector<Row> rows;
    for (Row row; in.read(reinterpret_cast<char*>(&row), sizeof(row));) rows.push_back(row);
    const int count = static_cast<int>(rows.size());
    const sample::DeviceArray<Row> operands(rows);
    const sample::DeviceArray<Result> results(count);
    Kernels().at(argv[i])<<<(count + kThreads - 1) / kThreads, kThreads>>>(operands.data(), count,
                                                                           results.data());
    CHECK_CUDA(cudaGetLastError());
    const std::vector<Result> output = results.Download();
    sample::PrintChecksum(argv[i], output);
    std::ofstream(stem + ".out", std::ios::binary)
        .write(reinterpret_cast<const char*>(output.data()), count * sizeof(Result));
  }
}
