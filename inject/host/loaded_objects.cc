#include "inject/host/loaded_objects.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <new>
#include <span>

namespace fpprobe::inject {
namespace {

constexpr std::array<std::string_view, 15> kCudaLibraryPrefixes = {
    "libcuda.", "libcudart.", "libcupti.",   "libcublas",     "libcudnn",
    "libcufft", "libcurand.", "libcusolver", "libcusparse",   "libcutensor",
    "libnccl.", "libnvrtc.",  "libnpp",      "libnvJitLink.", "libnvinfer."};

LoadedObject DescribeObject(const dl_phdr_info& info) {
  const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
  LoadedObject object{
      .name = info.dlpi_name,
      .bias = info.dlpi_addr,
      .program_headers = {reinterpret_cast<const char*>(segments.data()), segments.size_bytes()}};
  for (const ElfW(Phdr) & segment : segments) {
    const uintptr_t start = object.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      object.begin = std::min(object.begin, start);
      object.end = std::max(object.end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && object.build_id.empty()) {
      object.build_id = BuildIdIn({reinterpret_cast<const char*>(start), segment.p_memsz});
    }
  }
  return object;
}

}  // namespace

std::string BuildIdIn(std::string_view notes) {
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes.data(), sizeof(note));
    const size_t body = sizeof(note) + padded(note.n_namesz);
    if (body + padded(note.n_descsz) > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      std::string hex;
      for (const unsigned char byte : notes.substr(body, note.n_descsz)) {
        hex += {kDigits[byte >> 4], kDigits[byte & 15]};
      }
      return hex;
    }
    notes.remove_prefix(body + padded(note.n_descsz));
  }
  return "";
}

std::string LoadedObject::Path() const {
  std::error_code error;
  if (name.empty()) return std::filesystem::read_symlink("/proc/self/exe", error);
  const std::string resolved = std::filesystem::canonical(name, error);
  return error ? name : resolved;
}

bool LoadedObject::IsCudaLibrary() const {
  return std::ranges::any_of(kCudaLibraryPrefixes, [&](std::string_view prefix) {
    return FileName().starts_with(prefix);
  });
}

std::vector<LoadedObject> LoadedObjects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        try {
          static_cast<std::vector<LoadedObject>*>(out)->push_back(DescribeObject(*info));
          return 0;
        } catch (const std::bad_alloc&) {
          return 1;  // The linker holds a lock, so nothing may be thrown through it.
        }
      },
      &objects);
  return objects;
}

void* FindInTorch(const char* symbol) {
  void* const torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  void* const found = torch != nullptr ? dlsym(torch, symbol) : nullptr;
  // The host must not find an error of ours.
  dlerror();
  return found;
}

}  // namespace fpprobe::inject
