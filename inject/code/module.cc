#include "inject/code/module.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace fpprobe::inject {

uint64_t Module::HashOf(std::string_view bytes) {
  return bytes.data() != nullptr ? XXH64(bytes.data(), bytes.size(), 0) : 0;
}

uint64_t Module::Hash() const {
  const std::lock_guard lock(mutex_);
  if (!hash_) {
    hash_ = HashOf(bytes());
    Evict();
  }
  return *hash_;
}

sass::KernelCode Module::Code(uint32_t kernel) const {
  sass::KernelCode code = cubin_.Code(kernel);
  const std::lock_guard lock(mutex_);
  try {
    if (!lines_) lines_.emplace(cubin_.elf());
    code.lines = lines_->TableFor(cubin_.TextSections(kernel));
  } catch (const sass::FormatError&) {
    code.lines = {};  // The code is worth having without them.
  }
  return code;
}

}  // namespace fpprobe::inject
