// Brings counters back from the GPU without ever waiting for it. A reading is a copy, queued
// behind the launch, into memory of fpprobe's own, and then a flag. So it can be picked up with
// no driver call, even after the context has died.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>

#include "inject/probe/count_log.h"
#include "inject/probe/loaded_twin.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

// For one context. Not thread-safe.
class Readback {
 public:
  // The context must be current and idle. Throws DriverError.
  Readback(Services& services, CountLog& log);
  // Only after the context is gone.
  ~Readback();
  Readback(const Readback&) = delete;
  Readback& operator=(const Readback&) = delete;

  // Makes room for one more twin's readings. The context must be idle. Throws DriverError.
  void Reserve(const LoadedTwin& twin);
  // Reads the twin's unread launches once `stream` gets there, if there is room now.
  void Queue(const std::shared_ptr<LoadedTwin>& twin, CUstream stream, uint32_t correlation);
  // The same at once, for all of them. The context must be current and idle.
  void ReadNow(std::span<const std::shared_ptr<LoadedTwin>> twins, uint32_t correlation);
  // Writes the readings that have arrived. Makes no driver call.
  void Harvest();

  uint64_t LaunchesUnderWay() const;

 private:
  struct Reading {
    std::shared_ptr<LoadedTwin> twin;  // Null once it is harvested.
    LaunchBatch batch;
    size_t offset;  // Of the flag, which the counters follow.
    size_t bytes;
  };

  void Map(size_t bytes);
  std::optional<size_t> FindRoom(size_t bytes) const;
  void Write(const Reading& reading);

  Services& services_;
  CountLog& log_;
  char* memory_ = nullptr;
  size_t bytes_ = 0;
  size_t reserved_bytes_ = 0;
  CUdeviceptr memory_on_device_ = 0;
  CUstream own_stream_ = nullptr;
  std::deque<Reading> readings_;  // A ring in `memory_`, oldest first.
};

}  // namespace fpprobe::inject
