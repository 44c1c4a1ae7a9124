#include "inject/cuda/cupti_api.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>

#include "inject/cuda/cupti_search.h"
#include "inject/cuda/cupti_version.h"
#include "inject/host/proc_files.h"

namespace fpprobe::inject {
namespace {

struct CloseLibrary {
  void operator()(void* library) const { dlclose(library); }
};
using OpenLibrary = std::unique_ptr<void, CloseLibrary>;

class UnloadableCupti : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A libcupti gives its symbols its soname as their version.
bool HasSoname(void* library, const std::string& ending) {
  return dlvsym(library, "cuptiGetVersion", ("libcupti.so." + ending).c_str()) != nullptr &&
         dlvsym(library, "cuptiGetVersion", "none") == nullptr;
}

// Before any call: on a driver that it can't use, CUPTI 13.2 overflows the stack in
// cuptiGetVersion.
void RequireDriverFor(const std::string& path, void* library, uint32_t driver_version) {
  constexpr uint32_t kMajorsAhead = 4;
  for (uint32_t ahead = 1; ahead <= kMajorsAhead; ++ahead) {
    const std::string major = std::to_string(driver_version / 1000 + ahead);
    if (!HasSoname(library, major)) continue;
    throw std::runtime_error(std::string(path).append(" needs a driver for CUDA ").append(major));
  }
}

void RequireReadableRecords(const std::string& path, uint32_t version, void* library) {
  const uint32_t release = ReleaseOfCupti(version);
  // That has the number of 12.0's.
  const bool is_11_8 = HasSoname(library, "11.8");
  if (release < kOldestCuptiRelease || release / 1000 > kNewestCuptiMajor || is_11_8) {
    throw std::runtime_error(path + " is CUPTI " + (is_11_8 ? "11.8" : CuptiName(version)) +
                             ", and fpprobe reads the records of " +
                             ReleaseName(kOldestCuptiRelease) + " to " +
                             std::to_string(kNewestCuptiMajor) + ".x");
  }
}

// A library that is refused is unloaded again, so that it doesn't keep its soname.
CuptiApi OpenCupti(const std::string& path, uint32_t driver_version) {
  const OpenLibrary hosts(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
  OpenLibrary library(dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL));
  if (library == nullptr) {
    const char* reason = dlerror();
    throw UnloadableCupti("can't load libcupti (" + (reason != nullptr ? reason : path) + ")");
  }
  CuptiApi api{.is_hosts = hosts != nullptr};
#define FPPROBE_BIND(name) \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library.get(), #name));
  FPPROBE_CUPTI_FUNCTIONS(FPPROBE_BIND)
  FPPROBE_OPTIONAL_CUPTI_FUNCTIONS(FPPROBE_BIND)
#undef FPPROBE_BIND
  const auto require = [&](bool present, const char* name) {
    if (!present) throw std::runtime_error(path + " is not a libcupti: it has no " + name);
  };
#define FPPROBE_REQUIRE(name) require(api.name != nullptr, #name);
  FPPROBE_CUPTI_FUNCTIONS(FPPROBE_REQUIRE)
#undef FPPROBE_REQUIRE
  RequireDriverFor(path, library.get(), driver_version);
  api.Check(api.cuptiGetVersion(&api.version), "cuptiGetVersion");
  RequireReadableRecords(path, api.version, library.get());
  api.is_ahead_of_driver = ReleaseOfCupti(api.version) > driver_version;
  api.library = library.release();
  return api;
}

CuptiApi FindCupti(uint32_t driver_version) {
  const Surroundings host = Surroundings::OfProcess();
  // A second copy beside the host's would be a second subscriber. A wheel may add a hash to its
  // name.
  for (const std::string& library : host.libraries) {
    const std::string_view name = std::string_view(library).substr(library.rfind('/') + 1);
    if (name.starts_with("libcupti.so") || name.starts_with("libcupti-"))
      return OpenCupti(library, driver_version);
  }
  CuptiApi api;
  std::string first_failure;
  const bool found = SearchForCupti(host, driver_version, [&](const std::string& path) {
    try {
      api = OpenCupti(path, driver_version);
      return CuptiOffer::kTaken;
    } catch (const std::runtime_error& error) {
      if (!path.starts_with('/') && dynamic_cast<const UnloadableCupti*>(&error) != nullptr) {
        return CuptiOffer::kUnknownToLoader;
      }
      if (first_failure.empty()) first_failure = error.what();
      return CuptiOffer::kRefused;
    }
  });
  if (found) return api;
  throw std::runtime_error(first_failure.empty() ? "found no libcupti" : first_failure);
}

}  // namespace

CuptiApi CuptiApi::Load(const std::string& path, uint32_t driver_version) {
  if (driver_version < kOldestCuptiRelease) {
    throw std::runtime_error("the driver is for CUDA " + ReleaseName(driver_version) +
                             ", and fpprobe needs one for " + ReleaseName(kOldestCuptiRelease) +
                             " or later");
  }
  try {
    const std::optional<uint64_t> threads = ProcessStat("self").Number(ProcessStat::kThreads);
    CuptiApi cupti = path.empty() ? FindCupti(driver_version) : OpenCupti(path, driver_version);
    cupti.threads_before_use = threads;
    return cupti;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(error.what() + ("; " + HowToGetCupti(driver_version)));
  }
}

// Its first client makes it start a thread. That has been seen only of 13.0.
bool CuptiApi::WasUnused() const {
  return !is_hosts ||
         (ReleaseOfCupti(version) == 13000 && threads_before_use &&
          ProcessStat("self").Number(ProcessStat::kThreads) == *threads_before_use + 1);
}

void CuptiApi::RequireRelease(uint32_t oldest, std::string_view feature) const {
  if (ReleaseOfCupti(version) >= oldest && !IsUncheckedCupti(version)) return;
  throw std::runtime_error(std::string(feature) + " needs CUPTI " + ReleaseName(oldest) + " to " +
                           ReleaseName(kNewestCheckedCuptiRelease) +
                           ", which FPPROBE_CUPTI can name");
}

void CuptiApi::Check(CUptiResult result, std::string_view call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* text = nullptr;
  cuptiGetResultString(result, &text);
  std::string message = std::string(call) + " failed with " +
                        (text != nullptr ? text : "error " + std::to_string(result));
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    message +=
        " (run as root, or have the nvidia module loaded with "
        "NVreg_RestrictProfilingToAdminUsers=0)";
  }
  throw std::runtime_error(message);
}

CUpti_SubscriberHandle CuptiApi::Subscribe(CUpti_CallbackFunc callback, void* data) const {
  CUpti_SubscriberHandle subscriber = nullptr;
  std::array<char, 256> rival{};
  std::optional<CUptiResult> result;
#if CUDA_VERSION >= 13000
  CUpti_SubscriberParams parameters{.structSize = CUpti_SubscriberParams_STRUCT_SIZE,
                                    .subscriberName = "fpprobe",
                                    .oldSubscriberName = rival.data(),
                                    .oldSubscriberSize = rival.size() - 1};
  // Later headers add fields, and an earlier library may refuse a size that it doesn't know.
  if (ReleaseOfCupti(version) < CUDA_VERSION) {
    parameters.structSize = offsetof(CUpti_SubscriberParams, oldSubscriberSize) + sizeof(size_t);
  }
  // From 13.3 on, such a subscriber may not use the activity functions that fpprobe does.
  if (cuptiSubscribe_v2 != nullptr && !IsUncheckedCupti(version)) {
    result = cuptiSubscribe_v2(&subscriber, callback, data, &parameters);
  }
#endif
  if (!result) result = cuptiSubscribe(&subscriber, callback, data);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw std::runtime_error(std::string(rival[0] != 0 ? rival.data() : "another profiler") +
                             " is using CUPTI in this process already");
  }
  Check(*result, "cuptiSubscribe");
  return subscriber;
}

std::string_view CuptiApi::FunctionName(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  const char* full = nullptr;
  if (cuptiGetCallbackName(domain, id, &full) != CUPTI_SUCCESS || full == nullptr) return {};
  const std::string_view name = full;
  if (!name.starts_with("cu") && !name.starts_with("__cu")) return {};
  return name.substr(0, name.find('_', 2));
}

}  // namespace fpprobe::inject
