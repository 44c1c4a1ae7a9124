#include "ptx/probes/accesses.h"

#include <algorithm>
#include <bit>

#include "ptx/text/instruction.h"
#include "sass/isa/hardware.h"

namespace fpprobe::ptx {
namespace {

constexpr uint32_t kRowBytes = sass::kBanks * sass::kBankBytes;

// Of the %distinct lanes that have one %key, leaves the lowest.
constexpr std::string_view kKeepOneOfEach =
    "match.any.sync.b32 %alike, %key, %all;\n"
    "and.b32 %alike, %alike, %distinct;\n"
    "and.b32 %alike, %alike, %below;\n"
    "setp.eq.u32 %p, %alike, 0;\n"
    "vote.sync.ballot.b32 %alike, %p, %all;\n"
    "and.b32 %distinct, %distinct, %alike;\n";

// Each distinct word finds its place in its bank's queue. As many places are taken as the longest
// queue has.
std::string PlaceInQueues() {
  return Line("and.b32", {"%key", "%key", Unsigned(kRowBytes - 1)}) +
         "match.any.sync.b32 %key, %key, %all;\n"
         "and.b32 %key, %key, %distinct;\n"
         "and.b32 %key, %key, %below;\n"
         "popc.b32 %key, %key;\n" +
         std::string(kKeepOneOfEach);
}

std::string MeasureSpread(uint32_t unit, bool has_banks) {
  std::string code = BeginHelper() +
                     ".reg .pred %p;\n"
                     ".reg .b32 %lanes, %distinct, %alike;\n"
                     "setp.ne.u32 %p, %takes_part, 0;\n"
                     "vote.sync.ballot.b32 %lanes, %p, %all;\n"
                     "mov.b32 %distinct, %lanes;\n" +
                     Line("and.b32", {"%key", "%key", Unsigned(~(unit - 1))});
  // A wide access takes the warp by halves or quarters, and only lanes of one part can conflict.
  if (has_banks && unit > sass::kBankBytes) {
    code += "mov.u32 %alike, %laneid;\n" +
            Line("shr.u32", {"%alike", "%alike", Unsigned(std::countr_zero(kRowBytes / unit))}) +
            "or.b32 %key, %key, %alike;\n";
  }
  code += kKeepOneOfEach;
  if (has_banks) code += PlaceInQueues();
  return code + "min.u32 %alike, %lanes, 1;\n" + AddBitCount(kRequests, "%alike") +
         AddBitCount(kRequestThreads, "%lanes") + AddBitCount(kSpread, "%distinct");
}

// By one thread. 0 for what is not measured.
uint32_t BytesAccessed(const Statement& statement) {
  // With fewer than four matrices, some lanes' addresses mean nothing.
  if (statement.Is("ldmatrix stmatrix")) return statement.Has("x4") ? 16 : 0;
  const std::vector<std::string_view> types = TypesOf(statement);
  if (!statement.Is("ld ldu st atom red") || types.empty()) return 0;
  return BytesOf(types[0]) * (statement.Has("v2") ? 2 : statement.Has("v4") ? 4 : 1);
}

}  // namespace

// A hash of the block's place, under which the first is always chosen.
std::string ChooseMeasuredBlocks() {
  return ".reg .pred %fpprobe_measures;\n"
         "mov.u32 %fpprobe_bits, %ctaid.z;\n"
         "mov.u32 %fpprobe_mask, %ctaid.y;\n"
         "mad.lo.u32 %fpprobe_bits, %fpprobe_bits, 7919, %fpprobe_mask;\n"
         "mov.u32 %fpprobe_mask, %ctaid.x;\n"
         "mad.lo.u32 %fpprobe_bits, %fpprobe_bits, 7919, %fpprobe_mask;\n"
         "mul.lo.u32 %fpprobe_bits, %fpprobe_bits, 0x9e3779b1;\n"
         "setp.lt.u32 %fpprobe_measures, %fpprobe_bits, 0x20000000;";
}

std::optional<uint32_t> ProbeAccess(ProbeCode& code, size_t index) {
  const Statement& statement = code.function().body[index];
  const Space space = SpaceOf(statement);
  const uint32_t bytes = BytesAccessed(statement);
  const std::optional<Address> address = AddressIn(AddressOperand(statement));
  const Local* base = address ? code.function().Register(address->base) : nullptr;
  if (bytes == 0 || base == nullptr || space == Space::kLocal || space == Space::kParameter) {
    return std::nullopt;
  }
  const uint32_t unit = space == Space::kShared     ? std::max<uint32_t>(bytes, sass::kBankBytes)
                        : space == Space::kConstant ? sizeof(uint32_t)
                                                    : sass::kSectorBytes;
  const std::string helper = code.Helper(".reg .b32 %takes_part, .reg .b32 %key",
                                         MeasureSpread(unit, space == Space::kShared));
  const std::string prepare =
      Line(BytesOf(base->type) == 8 ? "cvt.u32.u64" : "mov.b32", {kWord, address->base}) +
      Line("add.u32", {kWord, kWord, Unsigned(static_cast<uint32_t>(address->offset))}) +
      OneIf("%fpprobe_mask", statement.guard);
  const uint32_t first = code.Allocate(kAccessCounters);
  code.Before(index,
              CallIf("%fpprobe_measures", prepare, helper, first, "%fpprobe_mask, %fpprobe_bits"));
  return first;
}

}  // namespace fpprobe::ptx
