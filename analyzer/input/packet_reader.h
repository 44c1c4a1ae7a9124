// Cuts a byte stream into packets, without seeking, so that pipes work and a file may be any size.
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <string_view>

namespace fpprobe::analyzer {

struct Frame {
  enum class Kind : uint8_t {
    kMagic,      // A process's stream begins.
    kPacket,     // `bytes` is a serialised Packet.
    kBroken,     // A packet is cut short or is no packet. The next frame is kMagic or kEnd.
    kOversized,  // A packet over the limit was skipped, and the rest of its stream.
    kEnd,
  };
  Kind kind = Kind::kEnd;
  std::string_view bytes;  // Good until the next call.
  uint64_t offset = 0;
};

class PacketReader {
 public:
  explicit PacketReader(std::istream& input) : input_(input) {}

  Frame Next();
  // Drops everything up to the next magic packet.
  void Resynchronise();
  // Up to `size` of the bytes ahead, fewer only at the end of the input.
  std::string_view Peek(size_t size);

 private:
  void Skip(size_t size);

  std::istream& input_;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t offset_ = 0;
};

}  // namespace fpprobe::analyzer
