#include "analyzer/input/unpacker.h"

#include <absl/strings/str_cat.h>
#include <zstd_errors.h>

#include <new>
#include <utility>

#include "analyzer/input/limits.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kUnpackChunkBytes = 1 << 16;
constexpr size_t kZstdMagicBytes = 4;

bool BeginsAsZstd(std::string_view bytes) {
  // pzstd begins with a skippable frame, of which there are sixteen kinds.
  return bytes.starts_with("\x28\xb5\x2f\xfd") ||
         (bytes.substr(0, kZstdMagicBytes).ends_with("\x2a\x4d\x18") && (bytes[0] & 0xf0) == 0x50);
}

}  // namespace

Unpacker::Unpacker(std::istream& file) : file_(file) {}

Unpacker::~Unpacker() {
  if (gzip_) inflateEnd(gzip_.get());
}

bool Unpacker::Admit(uint64_t bytes) {
  unpacked_bytes_ += bytes;
  if (unpacked_bytes_ <= kUnpackingAllowanceBytes + kMaxExpansion * packed_bytes_) return true;
  failure_ = absl::StrCat("it unpacks to more than ", kMaxExpansion, " times its size plus ",
                          kUnpackingAllowanceBytes >> 20, " MiB, which is the limit");
  return false;
}

bool Unpacker::Refill() {
  if (!file_) return false;
  const size_t kept = unread_.size();
  packed_ = std::string(unread_);
  packed_.resize(kept + kUnpackChunkBytes);
  file_.read(&packed_[kept], kUnpackChunkBytes);
  unread_ = {packed_.data(), kept + file_.gcount()};
  packed_bytes_ += file_.gcount();
  if (file_.bad()) failure_ = "reading failed";
  return unread_.size() > kept;
}

void Unpacker::ChoosePacking() {
  if (unread_.size() < kZstdMagicBytes) Refill();
  if (unread_.starts_with("\x1f\x8b")) {
    packing_ = Packing::kGzip;
    if (gzip_) return;
    constexpr int kWithGzipHeader = 16;
    gzip_ = std::make_unique<z_stream>();
    if (inflateInit2(gzip_.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  } else if (BeginsAsZstd(unread_)) {
    packing_ = Packing::kZstd;
    if (zstd_) return;
    zstd_.reset(ZSTD_createDStream());
    if (zstd_ == nullptr) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, kMaxZstdWindowLog);
  } else {
    packing_ = Packing::kNone;
  }
}

size_t Unpacker::Gunzip() {
  gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unread_.data()));
  gzip_->avail_in = unread_.size();
  gzip_->next_out = reinterpret_cast<Bytef*>(unpacked_.data());
  gzip_->avail_out = unpacked_.size();
  const int result = inflate(gzip_.get(), Z_NO_FLUSH);
  unread_.remove_prefix(unread_.size() - gzip_->avail_in);
  const size_t filled = unpacked_.size() - gzip_->avail_out;
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  if (result == Z_STREAM_END) {
    inflateReset(gzip_.get());
    packing_ = Packing::kUndecided;
  } else if (result != Z_OK && result != Z_BUF_ERROR) {
    failure_ = absl::StrCat("its gzip data is damaged: ",
                            gzip_->msg != nullptr ? gzip_->msg : zError(result));
  }
  return filled;
}

size_t Unpacker::Unzstd() {
  ZSTD_inBuffer in = {unread_.data(), unread_.size(), 0};
  ZSTD_outBuffer out = {unpacked_.data(), unpacked_.size(), 0};
  const size_t result = ZSTD_decompressStream(zstd_.get(), &out, &in);
  unread_.remove_prefix(in.pos);
  if (result == 0) packing_ = Packing::kUndecided;
  const ZSTD_ErrorCode error = ZSTD_getErrorCode(result);
  if (error == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (error == ZSTD_error_frameParameter_windowTooLarge) {
    failure_ = absl::StrCat("its zstd window is over the limit of ", 1 << (kMaxZstdWindowLog - 20),
                            " MiB: unpack it first, with zstd -d --long=31");
  } else if (error != ZSTD_error_no_error) {
    failure_ = absl::StrCat("its zstd data is damaged: ", ZSTD_getErrorName(result));
  }
  return out.pos;
}

Unpacker::int_type Unpacker::underflow() {
  const auto offer = [this](char* bytes, size_t size) {
    setg(bytes, bytes, bytes + size);
    return traits_type::to_int_type(*bytes);
  };
  while (failure_.empty()) {
    if (packing_ == Packing::kUndecided) ChoosePacking();
    const bool has_input = !unread_.empty() || Refill();
    if (packing_ == Packing::kNone) {
      if (!has_input) break;
      const std::string_view bytes = std::exchange(unread_, {});
      return offer(&packed_[bytes.data() - packed_.data()], bytes.size());
    }
    // At the file's end there may still be output to come.
    unpacked_.resize(kUnpackChunkBytes);
    const size_t filled = packing_ == Packing::kGzip ? Gunzip() : Unzstd();
    if (filled != 0 && Admit(filled)) return offer(unpacked_.data(), filled);
    if (!has_input) break;
  }
  return traits_type::eof();
}

}  // namespace fpprobe::analyzer
