#include "ptx/fat_binary.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ptx/text/scanner.h"
#include "sass/elf/byte_reader.h"

namespace fpprobe::ptx {
namespace {

using sass::FormatError;

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::string_view kFatBinaryMagic = "\x50\xed\x55\xba";

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* fat_binary;
};

struct FileHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t packed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t obfuscation_key;
  uint64_t unpacked_size;
};

constexpr uint16_t kPtxKind = 1;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kOneArchitectureFlag = 0x100000;
constexpr uint64_t kOneFamilyFlag = 0x200000;

std::string_view Part(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw FormatError("the fat binary refers to bytes beyond its end");
  }
  return bytes.substr(offset, size);
}

template <typename T>
T HeaderOf(std::string_view bytes) {
  return sass::ByteReader(Part(bytes, 0, sizeof(T))).Read<T>();
}

PackedPtx EntryOf(const EntryHeader& header, std::string_view payload) {
  PackedPtx ptx{
      .architecture = header.architecture,
      .architecture_specific = (header.flags & (kOneArchitectureFlag | kOneFamilyFlag)) != 0,
      .whole_family = (header.flags & kOneFamilyFlag) != 0};
  if ((header.flags & (kLz4Flag | kZstdFlag)) == 0) {
    ptx.unpacked_size = payload.size();
    ptx.bytes = payload;
    return ptx;
  }
  ptx.compression =
      (header.flags & kLz4Flag) != 0 ? PackedPtx::Compression::kLz4 : PackedPtx::Compression::kZstd;
  ptx.unpacked_size = header.unpacked_size;
  ptx.bytes = Part(payload, 0, header.packed_size);
  return ptx;
}

std::vector<PackedPtx> PtxInFatBinary(std::string_view bytes) {
  const auto file = HeaderOf<FileHeader>(bytes);
  std::vector<PackedPtx> found;
  for (std::string_view rest = Part(bytes, file.header_size, file.entries_size); !rest.empty();) {
    const auto header = HeaderOf<EntryHeader>(rest);
    if (header.header_size < sizeof header) throw FormatError("a fat binary's entry is too short");
    const std::string_view payload = Part(rest, header.header_size, header.padded_size);
    if (header.kind == kPtxKind && header.obfuscation_key == 0) {
      found.push_back(EntryOf(header, payload));
    }
    rest.remove_prefix(header.header_size + payload.size());
  }
  return found;
}

// Nothing for what doesn't begin as PTX does: the driver loads other formats too.
std::vector<PackedPtx> PtxInText(std::string_view text) {
  Scanner scanner(text);
  if (scanner.Next() != ".version") return {};
  scanner.Next();
  if (scanner.Next() != ".target") throw FormatError("the PTX has no .target");
  const std::string_view target = scanner.Next();
  const std::string_view number = target.substr(target.find('_') + 1);
  PackedPtx ptx{.architecture_specific = target.ends_with('a') || target.ends_with('f'),
                .whole_family = target.ends_with('f'),
                .unpacked_size = text.size(),
                .bytes = std::string(text)};
  if (std::from_chars(number.data(), number.data() + number.size(), ptx.architecture).ec !=
      std::errc()) {
    throw FormatError("the PTX's .target names no architecture");
  }
  return {std::move(ptx)};
}

// Reads no further than the first byte that differs, since text may be shorter than `magic`.
bool BeginsWith(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

}  // namespace

std::string PackedPtx::Unpack() const {
  // LZ4 can't do better than 255 to 1. A table of zeros in zstd could, but not a whole module.
  constexpr uint64_t kMostRatio = 1000;
  constexpr uint64_t kLeastLimit = 64 << 20;
  constexpr uint64_t kMostBytes = INT32_MAX;
  if (bytes.size() > kMostBytes ||
      unpacked_size > std::clamp(bytes.size() * kMostRatio, kLeastLimit, kMostBytes)) {
    throw FormatError("the fat binary's PTX is too large");
  }
  if (compression == Compression::kNone) return bytes.substr(0, bytes.find('\0'));
  std::string text(unpacked_size, '\0');
  const size_t size =
      compression == Compression::kLz4
          ? LZ4_decompress_safe(bytes.data(), text.data(), static_cast<int>(bytes.size()),
                                static_cast<int>(text.size()))
          : ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size());
  if (size != text.size()) throw FormatError("the fat binary's PTX is damaged");
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

std::vector<PackedPtx> PtxInBytes(std::string_view bytes) {
  if (bytes.starts_with(kFatBinaryMagic)) return PtxInFatBinary(bytes);
  return PtxInText(bytes.substr(0, bytes.find('\0')));
}

std::vector<PackedPtx> PtxInImage(const void* image) {
  if (image != nullptr && BeginsWith(image, kWrapperMagic)) {
    image = HeaderOf<Wrapper>({static_cast<const char*>(image), sizeof(Wrapper)}).fat_binary;
  }
  if (image == nullptr || BeginsWith(image, ELFMAG)) return {};
  const auto* start = static_cast<const char*>(image);
  if (!BeginsWith(image, kFatBinaryMagic)) return PtxInText(start);
  const auto file = HeaderOf<FileHeader>({start, sizeof(FileHeader)});
  return PtxInFatBinary({start, file.header_size + file.entries_size});
}

bool Fits(const PackedPtx& ptx, uint32_t gpu_architecture) {
  if (ptx.architecture > gpu_architecture) return false;
  if (ptx.whole_family) return ptx.architecture / 10 == gpu_architecture / 10;
  return !ptx.architecture_specific || ptx.architecture == gpu_architecture;
}

}  // namespace fpprobe::ptx
