#include "analyzer/input/packet_reader.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <optional>

#include "analyzer/input/limits.h"
#include "proto/framing.h"

namespace fpprobe::analyzer {
namespace {

using framing::kMagicPacket;

constexpr size_t kReadChunkBytes = 1 << 16;
constexpr size_t kMaxPrefixBytes = 11;  // A tag and a 64-bit varint.

struct PacketExtent {
  size_t prefix = 0;
  uint64_t length = 0;
};

std::optional<PacketExtent> ReadPacketPrefix(std::string_view bytes) {
  if (bytes.front() != kMagicPacket.front()) return std::nullopt;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()) + 1,
                                               static_cast<int>(bytes.size() - 1));
  uint64_t length = 0;
  if (!input.ReadVarint64(&length)) return std::nullopt;
  return PacketExtent{size_t{1} + input.CurrentPosition(), length};
}

}  // namespace

std::string_view PacketReader::Peek(size_t size) {
  while (buffer_.size() - position_ < size && input_.good()) {
    buffer_.erase(0, position_);
    position_ = 0;
    const size_t held = buffer_.size();
    buffer_.resize(held + kReadChunkBytes);
    input_.read(&buffer_[held], kReadChunkBytes);
    buffer_.resize(held + input_.gcount());
  }
  return std::string_view{buffer_}.substr(position_, size);
}

void PacketReader::Skip(size_t size) {
  position_ += size;
  offset_ += size;
}

void PacketReader::Resynchronise() {
  while (true) {
    const std::string_view ahead = Peek(kReadChunkBytes);
    const size_t magic = ahead.find(kMagicPacket);
    if (magic != std::string_view::npos || ahead.size() < kReadChunkBytes) {
      Skip(std::min(magic, ahead.size()));
      return;
    }
    Skip(ahead.size() - kMagicPacket.size());
  }
}

Frame PacketReader::Next() {
  const uint64_t offset = offset_;
  const std::string_view start = Peek(kMagicPacket.size());
  if (start.empty()) return {.kind = Frame::Kind::kEnd, .offset = offset};
  if (start == kMagicPacket) {
    Skip(kMagicPacket.size());
    return {.kind = Frame::Kind::kMagic, .offset = offset};
  }
  const auto extent = ReadPacketPrefix(start.substr(0, kMaxPrefixBytes));
  if (extent && extent->length <= kMaxPacketBytes) {
    const size_t size = extent->prefix + extent->length;
    // A cut packet's length reaches into the trace that `cat` put after it, whose magic packet
    // may begin as late as this packet's last byte.
    const std::string_view bytes = Peek(size + kMagicPacket.size() - 1);
    if (bytes.size() >= size && bytes.find(kMagicPacket) == std::string_view::npos) {
      Skip(size);
      return {Frame::Kind::kPacket, bytes.substr(extent->prefix, extent->length), offset};
    }
  }
  Resynchronise();
  // A length with no such packet behind it is mere damage.
  const bool is_there =
      extent && extent->length > kMaxPacketBytes && offset_ - offset > extent->length;
  return {.kind = is_there ? Frame::Kind::kOversized : Frame::Kind::kBroken, .offset = offset};
}

}  // namespace fpprobe::analyzer
