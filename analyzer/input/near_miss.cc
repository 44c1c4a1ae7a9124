#include "analyzer/input/near_miss.h"

#include <algorithm>
#include <initializer_list>

namespace fpprobe::analyzer {

using std::string_view_literals::operator""sv;

std::string_view LessPackingSuffix(std::string_view path) {
  return path.ends_with(".gz") || path.ends_with(".zst") ? path.substr(0, path.rfind('.')) : path;
}

bool IsNamedAsTrace(std::string_view path) { return LessPackingSuffix(path).ends_with(".pb"); }

const char* NameNearMiss(std::string_view path, std::string_view start) {
  constexpr size_t kTarMagicOffset = 257;
  constexpr size_t kElfMachineOffset = 18;
  const auto begins = [&](std::initializer_list<std::string_view> magics) {
    return std::ranges::any_of(magics, [&](auto magic) { return start.starts_with(magic); });
  };
  const auto holds = [&](std::string_view text) {
    return start.find(text) != std::string_view::npos;
  };
  const auto holds_at = [&](size_t offset, std::string_view text) {
    return start.find(text, offset) == offset;
  };
  const std::string_view name = LessPackingSuffix(path);
  if (name.ends_with(".nsys-rep") || name.ends_with(".qdrep") ||
      begins({"NVIDIA Tegra Profiler Report"})) {
    return "an Nsight Systems report, not an fpprobe trace: record the program with fpprobe";
  }
  if (name.ends_with(".ncu-rep") || begins({"NVR\0"sv})) {
    return "an Nsight Compute report, not an fpprobe trace: record the program with fpprobe";
  }
  if (begins({"SQLite format 3"})) {
    return "an SQLite database, not an fpprobe trace: record the program with fpprobe";
  }
  if (begins({"\177ELF"}) && holds_at(kElfMachineOffset, "\xbe\0"sv)) {
    return "a cubin, not an fpprobe trace: record a program that launches its kernels";
  }
  if (begins({"\177ELF", "#!"})) {
    return "a program, not an fpprobe trace: 'fpprobe compare' runs and records two programs";
  }
  if (begins({"{"}) && holds("\"schema_version\"")) {
    return "a JSON report, not an fpprobe trace: give the .pb file that it was made from";
  }
  if (begins({"{"}) && (holds("\"traceEvents\"") || holds("\"schemaVersion\""))) {
    return "a timeline in JSON, as for Perfetto or from torch.profiler, not an fpprobe trace";
  }
  if (begins({"<!DOCTYPE html", "<!doctype html", "<html"})) {
    return "an HTML page, not an fpprobe trace: give the .pb file itself";
  }
  if (begins({"PK\x03\x04", "\3757zXZ", "BZh"}) || holds_at(kTarMagicOffset, "ustar")) {
    return "an archive, not an fpprobe trace: unpack it first. Only gzip and zstd are read as they "
           "are";
  }
  if (begins({"\x1f\x8b", "\x28\xb5\x2f\xfd"})) return "it is compressed twice: unpack it once";
  if (begins({"version https://git-lfs"})) {
    return "a Git LFS pointer, not the trace itself: run git lfs pull";
  }
  if (begins({"\n\x14", "\r\n\x14"}) && holds("fpprobe trace")) {
    return "an fpprobe trace that was copied as text, which damaged it: copy it again as binary";
  }
  return nullptr;
}

}  // namespace fpprobe::analyzer
