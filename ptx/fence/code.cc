#include "ptx/fence/code.h"

#include <algorithm>
#include <map>

#include "ptx/fence/stored_types.h"

namespace fpprobe::ptx {
namespace {

// A list of types is packed into 64 bits, the first lowest.
constexpr size_t kTypeBits = 4;
constexpr size_t kMostTypes = 16;

// Atomics on one address queue. So a range is read first, and of the threads of a warp that would
// move its end, those behind the last one leave that to it. An old value only costs an atomic, and
// at a volatile load a warp may part for good, which probes would count.
constexpr std::string_view kCheck = R"({
.reg .pred %fpprobe_p;
.reg .b32 %fpprobe_count, %fpprobe_half, %fpprobe_lanes, %fpprobe_lane, %fpprobe_low, %fpprobe_high;
.reg .b32 %fpprobe_type;
.reg .b64 %fpprobe_end, %fpprobe_region, %fpprobe_range, %fpprobe_a, %fpprobe_b, %fpprobe_rest;
add.u64 %fpprobe_end, %fpprobe_address, %fpprobe_bytes;
ld.global.u64 %fpprobe_region, [CONTROL+REGIONS];
ld.global.u32 %fpprobe_count, [CONTROL+REGION_COUNT];
setp.eq.u32 %fpprobe_p, %fpprobe_count, 0;
@%fpprobe_p bra fpprobe_stray;
fpprobe_search:
.pragma "nounroll";
shr.u32 %fpprobe_half, %fpprobe_count, 1;
mad.wide.u32 %fpprobe_a, %fpprobe_half, REGION_SIZE, %fpprobe_region;
ld.global.u64 %fpprobe_b, [%fpprobe_a+ALLOWED_BEGIN];
setp.le.u64 %fpprobe_p, %fpprobe_b, %fpprobe_address;
selp.b64 %fpprobe_region, %fpprobe_a, %fpprobe_region, %fpprobe_p;
sub.u32 %fpprobe_count, %fpprobe_count, %fpprobe_half;
setp.gt.u32 %fpprobe_p, %fpprobe_count, 1;
@%fpprobe_p bra fpprobe_search;
ld.global.u64 %fpprobe_a, [%fpprobe_region+ALLOWED_BEGIN];
ld.global.u64 %fpprobe_b, [%fpprobe_region+ALLOWED_END];
setp.lt.u64 %fpprobe_p, %fpprobe_address, %fpprobe_a;
setp.gt.or.u64 %fpprobe_p, %fpprobe_end, %fpprobe_b, %fpprobe_p;
setp.lt.or.u64 %fpprobe_p, %fpprobe_end, %fpprobe_address, %fpprobe_p;
@%fpprobe_p bra fpprobe_stray;
mov.u32 %fpprobe_allowed, 1;
add.u64 %fpprobe_range, %fpprobe_region, STORED;
ld.global.u64 %fpprobe_b, [%fpprobe_region+TYPES];
setp.eq.u64 %fpprobe_p, %fpprobe_b, 0;
setp.eq.or.u64 %fpprobe_p, %fpprobe_types, 0, %fpprobe_p;
@%fpprobe_p bra fpprobe_widen;
sub.u64 %fpprobe_a, %fpprobe_address, %fpprobe_a;
add.u64 %fpprobe_a, %fpprobe_a, %fpprobe_b;
add.u64 %fpprobe_b, %fpprobe_a, %fpprobe_bytes;
mov.u64 %fpprobe_rest, 0;
fpprobe_tag:
.pragma "nounroll";
setp.eq.u64 %fpprobe_p, %fpprobe_rest, 0;
selp.b64 %fpprobe_rest, %fpprobe_types, %fpprobe_rest, %fpprobe_p;
cvt.u32.u64 %fpprobe_type, %fpprobe_rest;
and.b32 %fpprobe_type, %fpprobe_type, 15;
shr.u64 %fpprobe_rest, %fpprobe_rest, 4;
st.global.u8 [%fpprobe_a], %fpprobe_type;
shl.b32 %fpprobe_type, %fpprobe_type, 2;
shr.u64 %fpprobe_region, TYPE_SIZES, %fpprobe_type;
and.b64 %fpprobe_region, %fpprobe_region, 15;
add.u64 %fpprobe_a, %fpprobe_a, %fpprobe_region;
setp.lt.u64 %fpprobe_p, %fpprobe_a, %fpprobe_b;
@%fpprobe_p bra fpprobe_tag;
bra fpprobe_widen;
fpprobe_stray:
mov.u32 %fpprobe_allowed, 0;
ld.global.u64 %fpprobe_a, [CONTROL+STRAYS];
mad.wide.u32 %fpprobe_range, %fpprobe_site, RANGE_SIZE, %fpprobe_a;
fpprobe_widen:
ld.global.u64 %fpprobe_a, [%fpprobe_range+RANGE_BEGIN];
ld.global.u64 %fpprobe_b, [%fpprobe_range+RANGE_END];
setp.lt.u64 %fpprobe_p, %fpprobe_address, %fpprobe_a;
@%fpprobe_p red.global.min.u64 [%fpprobe_range+RANGE_BEGIN], %fpprobe_address;
setp.le.u64 %fpprobe_p, %fpprobe_end, %fpprobe_b;
@%fpprobe_p bra fpprobe_done;
activemask.b32 %fpprobe_lanes;
bfind.u32 %fpprobe_lane, %fpprobe_lanes;
mov.b64 {%fpprobe_low, %fpprobe_high}, %fpprobe_range;
shfl.sync.idx.b32 %fpprobe_low, %fpprobe_low, %fpprobe_lane, 31, %fpprobe_lanes;
shfl.sync.idx.b32 %fpprobe_high, %fpprobe_high, %fpprobe_lane, 31, %fpprobe_lanes;
mov.b64 %fpprobe_a, {%fpprobe_low, %fpprobe_high};
mov.b64 {%fpprobe_low, %fpprobe_high}, %fpprobe_end;
shfl.sync.idx.b32 %fpprobe_low, %fpprobe_low, %fpprobe_lane, 31, %fpprobe_lanes;
shfl.sync.idx.b32 %fpprobe_high, %fpprobe_high, %fpprobe_lane, 31, %fpprobe_lanes;
mov.b64 %fpprobe_b, {%fpprobe_low, %fpprobe_high};
setp.ne.u64 %fpprobe_p, %fpprobe_range, %fpprobe_a;
setp.ge.or.u64 %fpprobe_p, %fpprobe_end, %fpprobe_b, %fpprobe_p;
@%fpprobe_p red.global.max.u64 [%fpprobe_range+RANGE_END], %fpprobe_end;
fpprobe_done:
})";

constexpr std::string_view kPoll = R"({
.reg .pred %fpprobe_p;
.reg .b32 %fpprobe_word;
.reg .b64 %fpprobe_now, %fpprobe_deadline;
add.u32 %fpprobe_turns, %fpprobe_turns, 1;
and.b32 %fpprobe_word, %fpprobe_turns, 63;
setp.ne.u32 %fpprobe_p, %fpprobe_word, 0;
@%fpprobe_p bra fpprobe_go_on;
mov.u64 %fpprobe_now, %globaltimer;
ld.global.u64 %fpprobe_deadline, [CONTROL+DEADLINE];
setp.le.u64 %fpprobe_p, %fpprobe_now, %fpprobe_deadline;
@%fpprobe_p bra fpprobe_go_on;
st.volatile.global.u32 [CONTROL+STOPPED], 1;
exit;
fpprobe_go_on:
})";

uint64_t TypeSizes() {
  uint64_t sizes = 0;
  for (size_t type = 0; type <= static_cast<size_t>(StoredType::kDouble); ++type) {
    sizes |= uint64_t{BytesOf(static_cast<StoredType>(type))} << (kTypeBits * type);
  }
  return sizes;
}

// Puts in the values of the names in capitals.
std::string Expanded(std::string_view code) {
  const std::map<std::string_view, uint64_t> values = {
      {"REGIONS", offsetof(FenceControl, regions)},
      {"STRAYS", offsetof(FenceControl, strays)},
      {"REGION_COUNT", offsetof(FenceControl, region_count)},
      {"DEADLINE", offsetof(FenceControl, deadline_ns)},
      {"STOPPED", offsetof(FenceControl, stopped)},
      {"TRAPPED", offsetof(FenceControl, trapped)},
      {"REGION_SIZE", sizeof(FenceRegion)},
      {"ALLOWED_BEGIN", offsetof(FenceRegion, allowed.begin)},
      {"ALLOWED_END", offsetof(FenceRegion, allowed.end)},
      {"TYPES", offsetof(FenceRegion, types)},
      {"STORED", offsetof(FenceRegion, stored)},
      {"RANGE_SIZE", sizeof(AddressRange)},
      {"RANGE_BEGIN", offsetof(AddressRange, begin)},
      {"RANGE_END", offsetof(AddressRange, end)},
      {"TYPE_SIZES", TypeSizes()}};
  return Renamed(code, [&](std::string_view name) -> std::optional<std::string> {
    if (name == "CONTROL") return kFenceVariable;
    const auto found = values.find(name);
    return found == values.end() ? std::nullopt : std::optional(std::to_string(found->second));
  });
}

}  // namespace

std::string FenceRegisters() {
  return ".reg .b64 %fpprobe_address, %fpprobe_bytes, %fpprobe_types;\n"
         ".reg .b32 %fpprobe_site, %fpprobe_allowed, %fpprobe_turns;\n"
         "mov.u32 %fpprobe_turns, 0;";
}

std::string CheckStore(size_t site, std::span<const StoredType> types, bool in_line) {
  uint64_t packed = 0;
  for (size_t i = 0; i < std::min(types.size(), kMostTypes); ++i) {
    packed |= static_cast<uint64_t>(types[i]) << (kTypeBits * i);
  }
  return "mov.u32 %fpprobe_site, " + std::to_string(site) + ";\nmov.u64 %fpprobe_types, " +
         std::to_string(packed) + "U;\n" +
         (in_line ? Expanded(kCheck)
                  : "call (%fpprobe_allowed), fpprobe_check, "
                    "(%fpprobe_address, %fpprobe_bytes, %fpprobe_types, %fpprobe_site);");
}

Function CheckFunction() {
  return {.name = "fpprobe_check",
          .defined = true,
          .signature =
              ".func (.reg .b32 %fpprobe_allowed) fpprobe_check(.reg .b64 %fpprobe_address, "
              ".reg .b64 %fpprobe_bytes, .reg .b64 %fpprobe_types, .reg .b32 %fpprobe_site)",
          .body = {Verbatim(Expanded(kCheck)), Verbatim("ret;")}};
}

std::string PollDeadline() { return Expanded(kPoll); }

std::string ExitAsTrapped(const std::string& guard) {
  return guard + Expanded("st.volatile.global.u32 [CONTROL+TRAPPED], 1;\n") + guard + "exit;";
}

}  // namespace fpprobe::ptx
