#include "inject/probe/library_kernels.h"

#include <algorithm>
#include <array>

#include "inject/host/call_stack.h"
#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {
namespace {

// Not their multi-GPU forms, such as libcublasmp, whose kernels do wait for others.
constexpr auto kLibraryFiles =
    std::to_array<std::string_view>({"libcublas.", "libcublasLt.", "libcudnn", "libcufft.",
                                     "libcurand.", "libcusolver.", "libcusparse."});
// These are compiled into their users: CUB, PyTorch's copy of it, and PyTorch's operators.
constexpr auto kLibraryNamespaces =
    std::to_array<std::string_view>({"_ZN3cub", "_ZN14at_cuda_detail3cub", "_ZN2at6native"});

template <size_t kCount>
bool StartsWithAny(std::string_view text, const std::array<std::string_view, kCount>& prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool IsLibraryLaunch(std::string_view mangled_name) {
  if (StartsWithAny(mangled_name, kLibraryNamespaces)) return true;
  constexpr size_t kFrames = 40;
  const CallStack stack = TakeCallStack(kFrames, nullptr);
  return std::ranges::any_of(LoadedObjects(), [&](const LoadedObject& object) {
    return StartsWithAny(object.FileName(), kLibraryFiles) &&
           std::ranges::any_of(stack, [&](uintptr_t address) { return object.Holds(address); });
  });
}

}  // namespace

bool MayWaitForOthers(const Kernel& kernel) {
  const std::shared_ptr<const Module> module = kernel.module.lock();
  return module == nullptr || (module->MayWait(kernel.name) && !IsLibraryLaunch(kernel.name));
}

}  // namespace fpprobe::inject
