#include "inject/cuda/cupti_search.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "inject/cuda/cupti_version.h"
#include "inject/host/loaded_objects.h"
#include "inject/host/proc_files.h"
#include "inject/host/settings.h"

namespace fpprobe::inject {
namespace {

// Patterns below a folder. A name that ends in * stands for all that begin like it, newest first.
using FolderPatterns = std::span<const std::string_view>;

// Under a toolkit, a conda environment, or /usr as Debian fills it.
constexpr auto kToolkitFolders =
    std::to_array<std::string_view>({"lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib",
                                     "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"});
constexpr auto kSiteFolders = std::to_array<std::string_view>(
    {"lib/python3*/site-packages", "lib64/python3*/site-packages", "lib/python3*/dist-packages"});
// Under one of those: the wheels of CUDA 12 have a folder each, and later ones share one.
constexpr auto kWheelFolders =
    std::to_array<std::string_view>({"nvidia/cuda_cupti/lib", "nvidia/cu1*/lib"});
// From libcudart's folder: in a toolkit's lib64 or targets/*/lib, or in a wheel.
constexpr auto kFoldersNearRuntime = std::to_array<std::string_view>(
    {".", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64", "../../cuda_cupti/lib"});
// Under a release of the HPC SDK, which has several toolkits.
constexpr auto kSdkToolkits = std::to_array<std::string_view>({"cuda/1*", "cuda"});
constexpr auto kUsualToolkits =
    std::to_array<std::string_view>({"usr/local/cuda", "usr/local/cuda-*", "opt/cuda",
                                     "opt/nvidia/hpc_sdk/Linux_*/2*/cuda/1*", "usr"});

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string_view LastNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> EntriesStartingWith(const std::string& folder, std::string_view start) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (LastNameOf(entry->path().native()).starts_with(start)) paths.push_back(entry->path());
  }
  std::ranges::sort(paths, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  return paths;
}

// Calls `visit` on what `pattern` names below `folder`, until it returns true.
bool AnyMatchOf(const std::string& folder, std::string_view pattern,
                const std::function<bool(const std::string&)>& visit) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return visit(folder + std::string(pattern));
  const size_t slash = pattern.rfind('/', star);
  return std::ranges::any_of(
      EntriesStartingWith(folder + std::string(pattern.substr(0, slash + 1)),
                          pattern.substr(slash + 1, star - slash - 1)),
      [&](const std::string& entry) { return AnyMatchOf(entry, pattern.substr(star + 1), visit); });
}

// Looks for one soname, and offers each file that it finds once.
class SonameSearch {
 public:
  using Offer = std::function<bool(const std::string& path)>;

  SonameSearch(const Surroundings& host, uint32_t major, Offer offer)
      : host_(host), soname_("libcupti.so." + std::to_string(major)), offer_(std::move(offer)) {}

  // The places from which the host would load it.
  bool AmongHostsOwn() {
    return InOwnPython() || Any(host_.loader_folders, &SonameSearch::InFolder) ||
           Any(host_.libraries, &SonameSearch::BesideRuntime) || InLoaderCache();
  }

  bool AmongInstallations() {
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT",
                             "NVHPC_CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
      if (InPrefix(host_.variable(name))) return true;
    }
    return InSdk(host_.variable("NVHPC_ROOT")) ||
           Any(SplitAt(host_.variable("PATH"), ':'), &SonameSearch::AboveProgramFolder) ||
           Below(host_.system_root + "/", kUsualToolkits, &SonameSearch::InToolkit) ||
           InUsersPackages();
  }

 private:
  using Step = bool (SonameSearch::*)(const std::string&);

  bool Any(const std::vector<std::string>& paths, Step step) {
    return std::ranges::any_of(paths, [&](const std::string& path) { return (this->*step)(path); });
  }

  bool Below(const std::string& root, FolderPatterns patterns, Step step) {
    if (!root.starts_with('/')) return false;
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
      return AnyMatchOf(root.ends_with('/') ? root : root + "/", pattern,
                        [&](const std::string& path) { return (this->*step)(path); });
    });
  }

  bool InFolder(const std::string& folder) {
    if (!folder.starts_with('/')) return false;
    const std::string path = folder + "/" + soname_;
    std::error_code error;
    return std::filesystem::is_regular_file(path, error) &&
           offered_.insert(std::filesystem::canonical(path, error)).second && offer_(path);
  }

  bool InToolkit(const std::string& root) {
    return Below(root, kToolkitFolders, &SonameSearch::InFolder);
  }
  bool InSite(const std::string& site) {
    return Below(site, kWheelFolders, &SonameSearch::InFolder);
  }
  bool InSitesOf(const std::string& prefix) {
    return Below(prefix, kSiteFolders, &SonameSearch::InSite);
  }
  bool InPrefix(const std::string& prefix) { return InToolkit(prefix) || InSitesOf(prefix); }
  bool InSdk(const std::string& root) {
    return Below(root, kSdkToolkits, &SonameSearch::InToolkit);
  }
  bool InUsersPackages() {
    const std::string home = host_.variable("HOME");
    return !home.empty() && InSitesOf(home + "/.local");
  }

  bool BesideRuntime(const std::string& library) {
    return LastNameOf(library).starts_with("libcudart") &&
           Below(FolderOf(library), kFoldersNearRuntime, &SonameSearch::InFolder);
  }

  bool AboveProgramFolder(const std::string& folder) {
    if (!folder.starts_with('/')) return false;
    const std::string prefix = FolderOf(folder.substr(0, folder.find_last_not_of('/') + 1));
    if (InPrefix(prefix) || (prefix.ends_with("/compilers") && InSdk(FolderOf(prefix))))
      return true;
    // Some systems put only a link to the compiler on the path.
    std::error_code error;
    const std::string compiler = std::filesystem::canonical(folder + "/nvcc", error);
    return !error && InToolkit(FolderOf(FolderOf(compiler)));
  }

  bool InOwnPython() {
    std::vector<std::string> sites;
    bool is_python = false;
    for (const std::string& library : host_.libraries) {
      is_python |= LastNameOf(library).starts_with("libpython");
      for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
        const size_t at = library.find(name);
        if (at == std::string::npos) continue;
        const std::string site = library.substr(0, at + name.size());
        if (std::ranges::find(sites, site) == sites.end()) sites.push_back(site);
      }
    }
    std::vector<std::string> prefixes;
    for (const std::string& executable : host_.executables) {
      is_python |= LastNameOf(executable).starts_with("python");
      prefixes.push_back(FolderOf(FolderOf(executable)));
    }
    // In the order in which Python looks for a package.
    return (is_python && Any(SplitAt(host_.variable("PYTHONPATH"), ':'), &SonameSearch::InSite)) ||
           Any(sites, &SonameSearch::InSite) ||
           (is_python && Any(prefixes, &SonameSearch::InSitesOf));
  }

  // dlopen would consult the cache too, but only after any relative folder in LD_LIBRARY_PATH.
  // Each of the cache's formats keeps paths as C strings.
  bool InLoaderCache() {
    constexpr size_t kMostCacheBytes = 8 << 20;
    const std::string cache =
        ReadStartOf((host_.system_root + "/etc/ld.so.cache").c_str(), kMostCacheBytes);
    const std::string end = "/" + soname_ + '\0';
    for (size_t at = cache.find(end); at != std::string::npos; at = cache.find(end, at + 1)) {
      const size_t start = cache.rfind('\0', at) + 1;
      if (InFolder(cache.substr(start, at - start))) return true;
    }
    return false;
  }

  const Surroundings& host_;
  const std::string soname_;
  const Offer offer_;
  std::set<std::string> offered_;
};

// Unknown where the runtime is linked statically, or not used.
std::optional<uint32_t> MajorOfRuntime(const Surroundings& host) {
  std::optional<uint32_t> newest;
  for (const std::string& library : host.libraries) {
    // A wheel may put a hash between these two.
    const std::string_view name = LastNameOf(library);
    const size_t suffix = name.find(".so.");
    if (!name.starts_with("libcudart") || suffix == std::string_view::npos) continue;
    uint32_t major = 0;
    std::from_chars(name.data() + suffix + 4, name.data() + name.size(), major);
    newest = std::max(newest.value_or(0), major);
  }
  return newest;
}

// A CUPTI needs a driver of its own major version or a later one, and misses some of the calls that
// a later runtime makes.
std::vector<uint32_t> SuitableMajors(const Surroundings& host, uint32_t driver_version) {
  const uint32_t newest = std::min(driver_version, kNewestCuptiRelease) / 1000;
  const std::optional<uint32_t> runtime = MajorOfRuntime(host);
  std::vector<uint32_t> majors;
  for (uint32_t major = std::max(runtime.value_or(0), kOldestCuptiRelease / 1000); major <= newest;
       ++major) {
    majors.push_back(major);
  }
  if (!runtime) std::ranges::reverse(majors);
  return majors;
}

std::vector<std::string> FoldersOfLoader() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(Dl_serinfo) + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, room.data()) != 0) return {};
  std::vector<std::string> folders;
  for (const Dl_serpath& path : std::span(&room[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(path.dls_name);
  }
  return folders;
}

}  // namespace

Surroundings Surroundings::OfProcess() {
  Surroundings host{.loader_folders = FoldersOfLoader(),
                    .variable = [](const char* name) { return GetVariable(name); }};
  if (const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    host.executables.emplace_back(started_as);
  }
  for (const LoadedObject& object : LoadedObjects()) {
    if (object.name.empty()) {
      host.executables.push_back(object.Path());
    } else {
      host.libraries.push_back(object.name);
    }
  }
  return host;
}

bool SearchForCupti(const Surroundings& host, uint32_t driver_version,
                    const std::function<bool(const std::string& path)>& take) {
  return std::ranges::any_of(SuitableMajors(host, driver_version), [&](uint32_t major) {
    std::string own;
    SonameSearch(host, major, [&](const std::string& path) {
      own = path;
      return true;
    }).AmongHostsOwn();
    return own.empty() ? SonameSearch(host, major, take).AmongInstallations() : take(own);
  });
}

}  // namespace fpprobe::inject
