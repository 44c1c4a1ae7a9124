#include "inject/probe/sample_log.h"

#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "inject/probe/twin_cost.h"
#include "sass/sampling/log_reader.h"

namespace fpprobe::inject {
namespace {

// An area starts at a multiple of this, so it crosses no multiple of 2^32.
constexpr size_t kAreaBytes = 16 << 20;

}  // namespace

struct SampleLog::Area {
  explicit Area(const DriverApi& driver) {
    void* mapped = mmap(nullptr, 2 * kAreaBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw DriverError("there is no memory to read counts into");
    memory = static_cast<char*>(mapped) + (0 - reinterpret_cast<uintptr_t>(mapped)) % kAreaBytes;
    // A fork must not put a copy in the place of the pages that the GPU writes.
    madvise(memory, kAreaBytes, MADV_DONTFORK);
    madvise(memory, kAreaBytes, MADV_HUGEPAGE);
    const CUresult pinned =
        driver.cuMemHostRegister(memory, kAreaBytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (pinned != CUDA_SUCCESS) munmap(mapped, 2 * kAreaBytes);
    driver.Check(pinned, "cuMemHostRegister");
    driver.Check(driver.cuMemHostGetDevicePointer(&on_device, memory, 0),
                 "cuMemHostGetDevicePointer");
    if ((on_device >> 32) != (on_device + kAreaBytes - 1) >> 32) {
      throw DriverError("there is no memory to read counts into");
    }
  }
  // The addresses stay taken, since the driver may still know them as registered.
  ~Area() { madvise(memory, kAreaBytes, MADV_DONTNEED); }
  Area(const Area&) = delete;
  Area& operator=(const Area&) = delete;

  char* memory = nullptr;
  CUdeviceptr on_device = 0;
  std::mutex mutex;
  std::map<size_t, size_t> taken;  // From offsets to bytes.
};

class SampleLog::Pages {
 public:
  Pages(std::shared_ptr<Area> area, size_t offset, size_t bytes)
      : area_(std::move(area)), offset_(offset), bytes_(bytes) {}
  ~Pages() {
    const std::lock_guard lock(area_->mutex);
    area_->taken.erase(offset_);
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::span<uint32_t> Words() const {
    return {reinterpret_cast<uint32_t*>(area_->memory + offset_), bytes_ / sizeof(uint32_t)};
  }

 private:
  std::shared_ptr<Area> area_;
  size_t offset_;
  size_t bytes_;
};

void SampleLog::Open(CUcontext context) {
  std::unique_lock lock(mutex_);
  // If it fails, it isn't tried again.
  if (!areas_.try_emplace(context).second) return;
  lock.unlock();
  auto area = std::make_shared<Area>(services_.driver);
  lock.lock();
  areas_[context] = std::move(area);
}

bool SampleLog::IsOpen(CUcontext context) {
  const std::lock_guard lock(mutex_);
  return areas_.contains(context);
}

void SampleLog::ForgetContext(CUcontext context) {
  const std::lock_guard lock(mutex_);
  areas_.erase(context);
}

std::optional<SampleLog::Place> SampleLog::Reserve(CUcontext context,
                                                   std::span<const sass::SampledLaunch> samples,
                                                   bool is_first) {
  std::unique_lock lock(mutex_);
  const auto found = areas_.find(context);
  const std::shared_ptr<Area> area = found != areas_.end() ? found->second : nullptr;
  lock.unlock();
  if (area == nullptr) return std::nullopt;
  const std::lock_guard area_lock(area->mutex);
  for (sass::SampledLaunch sample : samples) {
    const size_t bytes = sample.log_bytes;
    size_t offset = 0;
    for (const auto& [start, length] : area->taken) {
      if (offset + bytes <= start) break;
      offset = start + length;
    }
    const size_t sixteenths = (is_first ? 15 : 11) + (sample.HasSnapshots() ? 0 : 1);
    if (offset + bytes > kAreaBytes / 16 * sixteenths) continue;
    area->taken[offset] = bytes;
    sample.request.log = area->on_device + offset;
    return Place{std::make_shared<Pages>(area, offset, bytes), sample};
  }
  return std::nullopt;
}

const char* SampleLog::WhyNoPlace(CUcontext context) {
  const std::lock_guard lock(mutex_);
  const auto found = areas_.find(context);
  return found != areas_.end() && found->second != nullptr
             ? "there was no room for its samples until others were read"
             : "no host memory could be pinned for its samples";
}

void SampleLog::Expect(uint32_t correlation, Entry entry) {
  const std::pair key(correlation, entry.twin->function_id);
  const std::lock_guard lock(mutex_);
  entries_.emplace(key, std::move(entry));
}

void SampleLog::Cancel(uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  entries_.erase(entries_.lower_bound({correlation, 0}),
                 entries_.upper_bound({correlation, UINT32_MAX}));
}

void SampleLog::Harvest() {
  for (const LaunchFeedback::TwinEnd& end : services_.launches.feedback().TakeTwinEnds()) {
    const std::pair key(end.correlation, end.function_id);
    std::unique_lock lock(mutex_);
    // Without a time it may still be running, so it keeps its pages.
    const auto ended =
        end.duration_ns != 0 ? entries_.extract(key) : decltype(entries_)::node_type();
    lock.unlock();
    if (ended) Read(ended.mapped(), end.duration_ns);
  }
}

void SampleLog::Read(const Entry& entry, uint64_t duration_ns) {
  // In less than this, no warp runs a block 2^32 times.
  constexpr uint64_t kLongestCountedNs = 30'000'000'000;
  const uint32_t function_id = entry.twin->function_id;
  const std::span<uint32_t> words = entry.place.pages->Words();
  auto estimate = sass::ReadLog(entry.twin->samples.value(), entry.place.sample, words);
  std::ranges::fill(words, 0);
  // Timed warps keep 31 bits of nanoseconds.
  if (estimate && duration_ns > INT32_MAX) estimate->times.reset();
  if (!estimate || duration_ns > kLongestCountedNs) {
    log_.AddRefusal(function_id, "its sampling twin's counts were missing or had overflowed");
  } else {
    log_.AddEstimate(function_id, entry.launch, duration_ns, *estimate);
  }
  const auto longest_ns =
      services_.launches.feedback().LongestNs(function_id, entry.launch.shape.value());
  if (longest_ns && TookTooLong(duration_ns, *longest_ns) && !services_.settings.stress_twins) {
    entry.probes->ruled_out = true;
    log_.AddRefusal(function_id, kTwinTooSlow);
  }
}

size_t SampleLog::UnreadLaunches() {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

}  // namespace fpprobe::inject
