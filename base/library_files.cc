#include "base/library_files.h"

#include <algorithm>
#include <array>

namespace fpprobe {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool Skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Whether there was at least one of `characters`.
bool SkipRun(std::string_view& text, std::string_view characters) {
  const size_t length = std::min(text.find_first_not_of(characters), text.size());
  text.remove_prefix(length);
  return length > 0;
}

// The toolkit as NVIDIA's installer, the HPC SDK, conda and pip lay it out, and other libraries.
bool BeginsWithLibraryFolder(std::string_view path) {
  constexpr std::array<std::string_view, 9> kFolders = {
      "include/c++/",     "include/crt/",        "include/cccl/",
      "include/cub/",     "include/thrust/",     "include/cuda/std/",
      "triton/language/", "cupy/_core/include/", "include/cooperative_groups/"};
  if (std::ranges::any_of(kFolders, [&](auto folder) { return path.starts_with(folder); })) {
    return true;
  }
  if (Skip(path, "targets/") || Skip(path, "nvidia/")) {
    return path.substr(std::min(path.find('/'), path.size())).starts_with("/include/");
  }
  if (!Skip(path, "cuda")) return false;
  std::string_view versioned = path;
  if ((Skip(versioned, "-") || Skip(versioned, "/")) && SkipRun(versioned, "0123456789.")) {
    path = versioned;
  }
  return path.starts_with("/include/") || path.starts_with("/bin/../include/");
}

// NVRTC's built-in headers have no folder.
bool IsBuiltInHeader(std::string_view name) {
  if (!name.ends_with(".h") && !name.ends_with(".hpp")) return false;
  name = name.substr(0, name.rfind('.'));
  if (Skip(name, "sm_")) return SkipRun(name, kDigits) && name.starts_with('_');
  if (Skip(name, "cuda_fp") || Skip(name, "cuda_bf")) return SkipRun(name, kDigits) && name.empty();
  return name == "__nv_nvrtc_builtin_header";
}

}  // namespace

bool IsLibraryFile(std::string_view path) {
  if (path.starts_with("/usr/include/") || path.starts_with("/usr/lib/")) return true;
  if (path.starts_with("targets/") && BeginsWithLibraryFolder(path)) return true;
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    path.remove_prefix(slash + 1);
    if (BeginsWithLibraryFolder(path)) return true;
  }
  return IsBuiltInHeader(path);
}

}  // namespace fpprobe
