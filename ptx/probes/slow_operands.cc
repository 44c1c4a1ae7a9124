#include "ptx/probes/slow_operands.h"

#include "ptx/text/instruction.h"

namespace fpprobe::ptx {
namespace {

constexpr uint32_t kMagnitude = 0x7fff'ffff;
constexpr uint32_t kExponent = 0x7f80'0000;

// The fast path's ranges are those that its machine code tests, from sm_75 to sm_121. For FP32
// division one instruction tests them, and they are measured.
class SlowTest {
 public:
  SlowTest(const Statement& operation, std::string slow)
      : operation_(operation), slow_(std::move(slow)) {}

  std::string OfOperands() const {
    const bool single = operation_.Has("f32");
    if (operation_.Is("div") && single) {
      return Outside(1, 0, kExponent, 25 << 23, 254 << 23) + "shr.u32 %fpprobe_mask, " +
             "%fpprobe_bits, 23;\n" + Outside(2, 0, kExponent, 2 << 23, 251 << 23) +
             "shr.u32 %fpprobe_bits, %fpprobe_bits, 23;\n"
             "sub.u32 %fpprobe_bits, %fpprobe_mask, %fpprobe_bits;\n"
             "add.u32 %fpprobe_bits, %fpprobe_bits, 124;\n" +
             Line("setp.gt.or.u32", {slow_, kWord, "250", slow_});
    }
    if (operation_.Is("div")) {
      return Outside(1, 0, kMagnitude, 0x0360'0000, kMagnitude) +
             Outside(2, 0, kMagnitude, 0x10'0000, kExponent - 1);
    }
    if (operation_.Is("rcp")) {
      return single ? Outside(1, 0, kExponent, 1 << 23, 252 << 23)
                    : Outside(1, 0x30'0402, kMagnitude, 0x40'0402, kMagnitude);
    }
    if (single) return Outside(1, 0, ~0U, 0x0d00'0000, kExponent - 1);
    return Outside(1, 0, ~0U, operation_.Is("sqrt") ? 0x0350'0000 : 0x10'0000, 0x7fef'ffff);
  }

  std::string OfResult() const {
    const bool tests_result = operation_.Is("div") && operation_.Has("f64");
    return tests_result ? Outside(0, 0, kMagnitude, 0x10'0001, kExponent) : "";
  }

 private:
  // Of an operand's upper word, plus `bias` and under `mask`, which it leaves in kWord.
  std::string Outside(size_t operand, uint32_t bias, uint32_t mask, uint32_t least,
                      uint32_t most) const {
    const std::string& value = operation_.operands[operand];
    return (operation_.Has("f32")
                ? Line("mov.f32", {kWord, value})
                : Line("mov.f64", {kWide, value}) + Line("shr.u64", {kWide, kWide, "32"}) +
                      Line("cvt.u32.u64", {kWord, kWide})) +
           Line("add.u32", {kWord, kWord, Unsigned(bias)}) +
           Line("and.b32", {kWord, kWord, Unsigned(mask)}) +
           Line("setp.lt.or.u32", {slow_, kWord, Unsigned(least), slow_}) +
           Line("setp.gt.or.u32", {slow_, kWord, Unsigned(most), slow_});
  }

  const Statement& operation_;
  const std::string slow_;
};

bool HasSlowPath(const Statement& statement) {
  if (statement.operands.size() != (statement.Is("div") ? 3 : 2)) return false;
  if (statement.Is("rsqrt")) return IsOfType(statement, "f64") && !statement.Has("ftz");
  return statement.Is("div rcp sqrt") && statement.Has("rn") && IsOfType(statement, "f32 f64");
}

}  // namespace

std::optional<uint32_t> ProbeSlowOperands(ProbeCode& code, size_t index) {
  const Statement& statement = code.function().body[index];
  if (!HasSlowPath(statement)) return std::nullopt;
  const std::string slow = code.function().NewRegister("pred");
  const SlowTest test(statement, slow);
  const uint32_t first = code.Allocate(kLaneCounters);
  code.Before(index, Line("mov.pred", {slow, "0"}) + test.OfOperands());
  code.After(index,
             test.OfResult() +
                 (statement.guard.empty() ? "" : Line("and.pred", {slow, slow, statement.guard})) +
                 CountLanes(first, slow));
  return first;
}

}  // namespace fpprobe::ptx
