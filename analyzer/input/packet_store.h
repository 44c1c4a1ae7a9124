// Keeps packets for a second reading without holding a large trace in memory.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fpprobe::analyzer {

inline constexpr const char* kFileChanged = "the file changed while it was read";

// The first few megabytes stay in memory. The rest is read again from the trace itself, or, if that
// is a pipe or is compressed, from a nameless temporary file.
class PacketStore {
 public:
  static constexpr size_t kMemoryBytes = 4 << 20;

  struct Place {
    std::FILE* file = nullptr;  // Null for memory.
    uint64_t offset = 0;        // In the file, or an index into what is held.
    size_t size = 0;
  };

  explicit PacketStore(std::string trace_path = "") : trace_path_(std::move(trace_path)) {}

  // `offset` is where the bytes stand in the trace's contents, if they do.
  Place Put(std::string_view bytes, std::optional<uint64_t> offset);
  // The result may point into `buffer`. Throws InvalidTrace if the file has shrunk.
  std::string_view Get(const Place& place, std::string& buffer) const;

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Closer>;

  bool TraceHolds(std::string_view bytes, uint64_t offset);
  bool Spill(std::string_view bytes);

  std::string trace_path_;
  std::vector<std::string> held_;
  size_t held_bytes_ = 0;
  // Each is opened when it is first needed, and is null if that failed.
  std::optional<File> trace_;
  std::optional<File> spill_;
  uint64_t spilled_bytes_ = 0;
};

}  // namespace fpprobe::analyzer
