// What a library's kernel shows of how a framework was used, by its name and its machine code.
#pragma once

#include <cstdint>

#include "analyzer/profile/kernel_profile.h"

namespace fpprobe::analyzer {

// Of a matrix product or a convolution, fastest first.
enum class ProductInputs : uint8_t { kOther, kSixteenBits, kTf32, kFp32 };

// All false for the program's own kernels, whose names may mean anything.
struct KernelTraits {
  bool is_of_library = false;
  bool is_fused_attention = false;
  bool is_softmax = false;
  bool is_generated = false;  // By torch.compile.
  bool is_fused_optimizer = false;
  bool is_multi_tensor = false;  // One launch works on a list of tensors.
  bool is_product = false;       // Of matrices, or a convolution.
  bool is_convolution = false;
  ProductInputs inputs = ProductInputs::kOther;
  bool has_sixteen_bits = false;  // Among the types in its name.
  bool has_floats = false;
  bool is_unaligned = false;  // A product on tensor cores that loads under 16 bytes at a time.
  bool converts_layout = false;
  bool follows_layout = false;  // It comes in one version for NCHW and in another for NHWC.
};

KernelTraits TraitsOf(const KernelProfile& profile);

}  // namespace fpprobe::analyzer
