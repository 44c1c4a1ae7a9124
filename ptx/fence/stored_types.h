// Compilers store floats as bits, so a stored value's type comes from the instructions that made
// it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ptx/fence.h"
#include "ptx/flow/uses.h"

namespace fpprobe::ptx {

uint32_t BytesOf(StoredType type);

class StoredTypes {
 public:
  // `module` must outlive it, unchanged.
  explicit StoredTypes(const Module& module);

  // The values that an instruction stores, in order of address. The list repeats to fill a matrix
  // or a bulk copy. Empty for an instruction with no type.
  std::vector<StoredType> Of(const Function& function, size_t store) const;

 private:
  const Module& module_;
  std::vector<Uses> uses_;
};

}  // namespace fpprobe::ptx
