#include "inject/probe/readback.h"

#include <sys/mman.h>

#include <atomic>
#include <span>
#include <utility>

namespace fpprobe::inject {
namespace {

// Pinning takes half a millisecond a MiB, and a program with few kernels needs little.
constexpr size_t kSmallRingBytes = 2 << 20;
constexpr size_t kLargeRingBytes = 8 << 20;
constexpr size_t kFlagBytes = 128;

std::atomic_ref<uint32_t> FlagAt(char* place) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(place));
}

}  // namespace

Readback::Readback(Services& services, CountLog& log) : services_(services), log_(log) {
  const DriverApi& driver = services.driver;
  driver.Check(driver.cuStreamCreate(&own_stream_, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  Map(kSmallRingBytes);
}

// The addresses stay taken, since the driver may still know them as registered.
Readback::~Readback() { madvise(memory_, bytes_, MADV_REMOVE); }

void Readback::Map(size_t bytes) {
  const DriverApi& driver = services_.driver;
  // Shared, so that a fork doesn't put a copy in the place of the pages that the GPU writes.
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw DriverError("there is no memory to read counts into");
  const CUresult registered = driver.cuMemHostRegister(memory, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
  if (registered != CUDA_SUCCESS) munmap(memory, bytes);
  driver.Check(registered, "cuMemHostRegister");
  driver.Check(driver.cuMemHostGetDevicePointer(&memory_on_device_, memory, 0),
               "cuMemHostGetDevicePointer");
  memory_ = static_cast<char*>(memory);
  bytes_ = bytes;
}

void Readback::Reserve(const LoadedTwin& twin) {
  const size_t bytes = kFlagBytes + twin.code.counters.Bytes();
  reserved_bytes_ += bytes;
  Harvest();
  if (reserved_bytes_ > bytes_ && bytes_ < kLargeRingBytes && readings_.empty())
    Map(kLargeRingBytes);
  if (bytes > bytes_) throw DriverError("there is no memory to read counts into");
}

std::optional<size_t> Readback::FindRoom(size_t bytes) const {
  if (readings_.empty()) return 0;
  const size_t oldest = readings_.front().offset;
  const size_t end = readings_.back().offset + readings_.back().bytes;
  if (end <= oldest) return end + bytes <= oldest ? std::optional(end) : std::nullopt;
  if (end + bytes <= bytes_) return end;
  return bytes <= oldest ? std::optional<size_t>(0) : std::nullopt;
}

void Readback::Queue(const std::shared_ptr<LoadedTwin>& twin, CUstream stream,
                     uint32_t correlation) {
  const size_t counter_bytes = twin->code.counters.Bytes();
  const size_t bytes = kFlagBytes + counter_bytes;
  if (!FindRoom(bytes)) Harvest();
  const std::optional<size_t> offset = FindRoom(bytes);
  if (!offset) return;
  const DriverApi& driver = services_.driver;
  FlagAt(memory_ + *offset).store(0);
  services_.transfers.ExpectOwnCopy(correlation, counter_bytes);
  // These fail where an earlier kernel of the host's has faulted, which is the host's to report.
  if (driver.cuMemcpyDtoHAsync(memory_ + *offset + kFlagBytes, twin->counters, counter_bytes,
                               stream) != CUDA_SUCCESS) {
    return;
  }
  driver.cuStreamWriteValue32(stream, memory_on_device_ + *offset, 1, 0);
  readings_.push_back({twin, std::exchange(twin->unread, {}), *offset, bytes});
  ++twin->readings_queued;
}

void Readback::ReadNow(std::span<const std::shared_ptr<LoadedTwin>> twins, uint32_t correlation) {
  // On a GPU that is shared, each wait lasts until this process has its turn again.
  const auto wait = [&] {
    services_.driver.cuStreamSynchronize(own_stream_);
    Harvest();
  };
  Harvest();
  for (const std::shared_ptr<LoadedTwin>& twin : twins) {
    if (twin->readings_queued != 0) continue;
    twin->overlapped = false;
    twin->last_stream.reset();
    if (twin->unread.launches == 0) continue;
    if (!FindRoom(kFlagBytes + twin->code.counters.Bytes())) wait();
    Queue(twin, own_stream_, correlation);
  }
  wait();
}

void Readback::Harvest() {
  for (Reading& reading : readings_) {
    if (reading.twin == nullptr || FlagAt(memory_ + reading.offset).load() == 0) continue;
    Write(reading);
    reading.twin.reset();
  }
  while (!readings_.empty() && readings_.front().twin == nullptr) readings_.pop_front();
}

void Readback::Write(const Reading& reading) {
  LoadedTwin& twin = *reading.twin;
  --twin.readings_queued;
  if (twin.overlapped) {
    LaunchBatch all = reading.batch;
    all.Add(twin.unread);
    twin.unread = all;
    return;
  }
  const sass::CounterMap& map = twin.code.counters;
  std::vector<uint64_t> counts =
      map.Totals({reinterpret_cast<const uint64_t*>(memory_ + reading.offset + kFlagBytes),
                  map.Bytes() / sizeof(uint64_t)});
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] -= std::exchange(twin.totals_written[i], counts[i]);
  }
  // Replacing the function in a launch's arguments is not something that CUPTI promises to honour.
  if (counts[map.runs.front().counter] == 0) {
    log_.AddRefusal(twin.function_id, "the driver didn't launch its twin");
    return;
  }
  log_.AddCounts(twin.function_id, field::CountSource::COUNT_SOURCE_TWIN, reading.batch,
                 map.Interpret(counts));
}

uint64_t Readback::LaunchesUnderWay() const {
  uint64_t launches = 0;
  for (const Reading& reading : readings_) {
    if (reading.twin != nullptr) launches += reading.batch.launches;
  }
  return launches;
}

}  // namespace fpprobe::inject
