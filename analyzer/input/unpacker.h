// Reads a file as its contents, whether or not gzip or zstd has compressed it. It never seeks.
#pragma once

#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <istream>
#include <memory>
#include <streambuf>
#include <string>
#include <string_view>

namespace fpprobe::analyzer {

// Compressed data that is cut short just ends, as a plain file would. `cat` may have put any kind
// of file after a compressed one.
class Unpacker : public std::streambuf {
 public:
  explicit Unpacker(std::istream& file);
  ~Unpacker() override;
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;

  // Why the contents ended early, or nothing.
  const std::string& failure() const { return failure_; }
  bool has_read() const { return packed_bytes_ > 0; }
  // Counts bytes that come of unpacking something. False, with a failure, if they are too many.
  bool Admit(uint64_t bytes);

 protected:
  int_type underflow() override;

 private:
  enum class Packing : uint8_t { kUndecided, kNone, kGzip, kZstd };

  // Adds to `unread_`, unless the file has ended.
  bool Refill();
  void ChoosePacking();
  // Each takes from `unread_`, and returns how much of `unpacked_` it has filled.
  size_t Gunzip();
  size_t Unzstd();

  std::istream& file_;
  std::string packed_;
  std::string_view unread_;
  std::string unpacked_;
  uint64_t packed_bytes_ = 0;
  uint64_t unpacked_bytes_ = 0;
  std::string failure_;

  Packing packing_ = Packing::kUndecided;
  std::unique_ptr<z_stream> gzip_;
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> zstd_{nullptr, ZSTD_freeDStream};
};

}  // namespace fpprobe::analyzer
