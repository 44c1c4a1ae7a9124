// What a kernel's name says of which kernel it is, and of where it comes from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analyzer/symbols/names.h"

namespace fpprobe::analyzer {

// Less what differs from build to build: hashes, the numbers of lambdas and of generated kernels,
// and the versions in inline namespaces.
std::string StableName(const KernelName& name);

// The stable name with every floating-point type and every number blanked.
std::string NameWithoutTypes(const KernelName& name);

enum class Family : uint8_t {
  kOwn,            // The program's, as far as the name tells.
  kFramework,      // Element-wise work, reductions and sorts of PyTorch, CUB, Thrust and the like.
  kMathLibrary,    // Products, convolutions, attention and transforms, picked by heuristics.
  kCommunication,  // It runs for as long as it waits for other ranks.
};

struct Library {
  const char* name;
  Family family;
};

// Null if the name is like no library's. OwnerOf weighs more than the name.
const Library* LibraryNamedBy(const KernelName& name);

Family FamilyOf(const KernelName& name);

inline constexpr std::string_view kFusedAttentionRole = "fused attention";
inline constexpr std::string_view kSoftmaxRole = "softmax";
inline constexpr std::string_view kConvolutionRole = "convolutions";
inline constexpr std::string_view kMatrixProductRole = "matrix products";

// What a library's kernel does. Empty if its name doesn't tell, or is no library's.
std::string_view RoleNamedBy(const KernelName& name);

}  // namespace fpprobe::analyzer
