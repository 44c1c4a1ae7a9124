#include "inject/replay/ptx_directory.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "inject/host/proc_files.h"

namespace fpprobe::inject {
namespace {

// How all the calls below begin.
struct HandleAndSource {
  const void** handle;
  const void* source;
};

}  // namespace

PtxDirectory::PtxDirectory(CallRouter& router) {
  const auto follow = [&](std::initializer_list<std::string_view> calls, auto image_of) {
    router.OnExit(calls, [this, image_of](CUpti_CallbackId, const CUpti_CallbackData& call) {
      if (!CallRouter::Succeeded(call)) return;
      const auto [handle, source] = ParametersOf<HandleAndSource>(call);
      // The driver reuses handles, and the new image may be unreadable.
      Note(*handle, nullptr);
      Note(*handle, image_of(source));
    });
  };
  const auto share = [](std::vector<ptx::PackedPtx> all) {
    return std::make_shared<Image::element_type>(std::move(all));
  };
  follow({"cuLibraryLoadData", "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"},
         [share](const void* image) { return share(ptx::PtxInImage(image)); });
  follow({"cuLibraryLoadFromFile", "cuModuleLoad"}, [share](const void* path) {
    return share(ptx::PtxInBytes(
        ReadStartOf(static_cast<const char*>(path), std::numeric_limits<size_t>::max())));
  });
  follow({"cuLibraryGetKernel", "cuLibraryGetModule", "cuKernelGetFunction", "cuModuleGetFunction"},
         [this](const void* parent) { return ImageOf(parent); });
  router.OnEnter({"cuLibraryUnload", "cuModuleUnload"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                   const Image image = ImageOf(ParametersOf<const void*>(call));
                   const std::lock_guard lock(mutex_);
                   std::erase_if(images_, [&](const auto& item) { return item.second == image; });
                 });
}

void PtxDirectory::Note(const void* handle, Image image) {
  const std::lock_guard lock(mutex_);
  images_[handle] = std::move(image);
}

PtxDirectory::Image PtxDirectory::ImageOf(const void* handle) {
  const std::lock_guard lock(mutex_);
  const auto found = images_.find(handle);
  return found != images_.end() ? found->second : nullptr;
}

std::optional<ptx::Kernel> PtxDirectory::Find(const Kernel& kernel, const Module& module,
                                              CUfunction handle, uint32_t gpu_architecture) {
  if (auto found = ptx::KernelInCubin(module.cubin(), kernel.name)) return found;
  const Image image = ImageOf(handle);
  if (image == nullptr) return std::nullopt;
  std::vector<const ptx::PackedPtx*> fitting;
  for (const ptx::PackedPtx& packed : *image) {
    if (ptx::Fits(packed, gpu_architecture)) fitting.push_back(&packed);
  }
  std::ranges::stable_sort(fitting, std::greater(), [](const ptx::PackedPtx* packed) {
    return std::pair(packed->architecture, packed->architecture_specific);
  });
  for (const ptx::PackedPtx* packed : fitting) {
    if (auto found = ptx::KernelInText(packed->Unpack(), kernel.name)) {
      found->AdoptOptionsOf(module.cubin());
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace fpprobe::inject
