#include "ptx/probes/code.h"

#include <utility>

namespace fpprobe::ptx {
namespace {

std::string Offset(uint32_t counter) { return std::to_string(counter * sizeof(uint64_t)); }

}  // namespace

std::string Line(std::string_view spelling, std::initializer_list<std::string_view> operands) {
  std::string line(spelling);
  for (const std::string_view operand : operands) {
    line.append(line.size() == spelling.size() ? " " : ", ") += operand;
  }
  return line + ";\n";
}

std::string Unsigned(uint64_t value) { return std::to_string(value) + "U"; }

uint32_t ProbeCode::Allocate(uint32_t counters) {
  return std::exchange(shared_.counters, shared_.counters + counters);
}

std::string ProbeCode::Helper(const std::string& parameters, const std::string& body) {
  const std::string signature = "(.reg .b64 %counters, " + parameters + ")";
  for (const Function& helper : shared_.helpers) {
    if (helper.signature.ends_with(signature) && helper.body[0].text == body) return helper.name;
  }
  std::string name = "fpprobe_helper_" + std::to_string(shared_.helpers.size());
  shared_.helpers.push_back({.name = name,
                             .defined = true,
                             .signature = ".func " + name + signature,
                             .body = {Verbatim(body), Verbatim("ret;")}});
  return name;
}

void ProbeCode::Insert() && {
  std::map<size_t, std::vector<Statement>> added;
  for (auto& [index, code] : after_) added[index + 1].push_back(Verbatim(std::move(code)));
  for (auto& [index, code] : before_) added[index].push_back(Verbatim(std::move(code)));
  function_.Splice(std::move(added));
}

std::string FindCounters(const ProbeMap& map) {
  return ".reg .pred %fpprobe_test, %fpprobe_leads;\n"
         ".reg .b32 %fpprobe_bits, %fpprobe_mask, %fpprobe_below;\n"
         ".reg .b64 %fpprobe_wide, %fpprobe_copy;\n"
         "mov.u32 %fpprobe_below, %lanemask_lt;\n"
         "mov.u32 %fpprobe_bits, %smid;\n" +
         Line("and.b32", {kWord, kWord, Unsigned(map.copies - 1)}) +
         Line("mov.u64", {"%fpprobe_copy", kCountersVariable}) +
         Line("mad.wide.u32", {"%fpprobe_copy", kWord, Offset(map.counters), "%fpprobe_copy"});
}

// Most warps are full, and need only one atomic.
std::string CountLanes(uint32_t first, std::string_view condition) {
  const auto add = [&](LaneCounter counter, std::string_view amount) {
    return Line("@%fpprobe_leads red.global.add.u64",
                {"[%fpprobe_copy+" + Offset(first + counter) + "]", amount});
  };
  std::string code =
      "activemask.b32 %fpprobe_mask;\n"
      "and.b32 %fpprobe_bits, %fpprobe_mask, %fpprobe_below;\n"
      "setp.eq.u32 %fpprobe_leads, %fpprobe_bits, 0;\n";
  if (!condition.empty()) {
    code += Line("vote.sync.ballot.b32", {"%fpprobe_mask", condition, "%fpprobe_mask"}) +
            "setp.ne.and.u32 %fpprobe_leads, %fpprobe_mask, 0, %fpprobe_leads;\n";
  }
  return code + add(kWarps, "1") +
         "not.b32 %fpprobe_bits, %fpprobe_mask;\n"
         "popc.b32 %fpprobe_bits, %fpprobe_bits;\n"
         "setp.ne.and.u32 %fpprobe_leads, %fpprobe_bits, 0, %fpprobe_leads;\n"
         "cvt.u64.u32 %fpprobe_wide, %fpprobe_bits;\n" +
         add(kIdleLanes, kWide);
}

std::string OneIf(std::string_view to, std::string_view condition) {
  if (condition.empty()) return Line("mov.u32", {to, "1"});
  return condition.starts_with('!') ? Line("selp.u32", {to, "0", "1", condition.substr(1)})
                                    : Line("selp.u32", {to, "1", "0", condition});
}

std::string CallIf(std::string_view uniform, const std::string& prepare, const std::string& helper,
                   uint32_t first, const std::string& arguments) {
  return "{\n@!" + std::string(uniform) + " bra.uni fpprobe_skip;\n" + prepare +
         Line("add.u64", {kWide, "%fpprobe_copy", Offset(first)}) +
         Line("call.uni", {helper, "(%fpprobe_wide, " + arguments + ")"}) + "fpprobe_skip:\n}\n";
}

std::string BeginHelper() {
  return ".reg .pred %leads, %adds;\n"
         ".reg .b32 %all, %below, %count;\n"
         ".reg .b64 %amount;\n"
         "activemask.b32 %all;\n"
         "mov.u32 %below, %lanemask_lt;\n"
         "and.b32 %count, %all, %below;\n"
         "setp.eq.u32 %leads, %count, 0;\n";
}

std::string AddBitCount(uint32_t counter, std::string_view lanes) {
  return Line("popc.b32", {"%count", lanes}) +
         "setp.ne.and.u32 %adds, %count, 0, %leads;\n"
         "cvt.u64.u32 %amount, %count;\n" +
         Line("@%adds red.global.add.u64", {"[%counters+" + Offset(counter) + "]", "%amount"});
}

}  // namespace fpprobe::ptx
