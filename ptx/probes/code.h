// What all probes are written with. Their code is verbatim, so no later pass reads it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/probes.h"
#include "ptx/text/module.h"

namespace fpprobe::ptx {

// Such as "add.u32 %a, %b, 1;\n".
std::string Line(std::string_view spelling, std::initializer_list<std::string_view> operands);
std::string Unsigned(uint64_t value);

// Among the probes of a module's functions.
struct SharedByProbes {
  uint32_t counters = 0;
  std::vector<Function> helpers;
};

// Gathers the probes of one function. Statements keep their indices until Insert.
class ProbeCode {
 public:
  ProbeCode(Function& function, SharedByProbes& shared) : function_(function), shared_(shared) {}

  Function& function() { return function_; }
  // Returns the first.
  uint32_t Allocate(uint32_t counters);
  // The name of a function with that code, whose parameters follow `.reg .b64 %counters`.
  std::string Helper(const std::string& parameters, const std::string& body);

  void Before(size_t index, const std::string& code) { before_[index] += code; }
  void After(size_t index, const std::string& code) { after_[index] += code; }
  void Insert() &&;

 private:
  Function& function_;
  SharedByProbes& shared_;
  std::map<size_t, std::string> before_;
  std::map<size_t, std::string> after_;
};

// For the top of each function. It declares the registers that the code below works in.
std::string FindCounters(const ProbeMap& map);
inline constexpr std::string_view kTest = "%fpprobe_test";  // .pred
inline constexpr std::string_view kWord = "%fpprobe_bits";  // .b32
inline constexpr std::string_view kWide = "%fpprobe_wide";  // .b64

// Adds the warp to LaneCounters, if `condition` holds in any of its threads. That is a predicate,
// one with "!", or empty for always.
std::string CountLanes(uint32_t first, std::string_view condition);
// Sets the .b32 register `to` to 1 or 0, by such a condition.
std::string OneIf(std::string_view to, std::string_view condition);
// Calls a helper with the address of counter `first`. `prepare` runs only if the call is made,
// which is if `uniform`, a predicate on which the warp agrees, is true.
std::string CallIf(std::string_view uniform, const std::string& prepare, const std::string& helper,
                   uint32_t first, const std::string& arguments);

// In a helper, which must begin with the first: one thread adds the number of bits in the .b32
// register `lanes` to a counter.
std::string BeginHelper();
std::string AddBitCount(uint32_t counter, std::string_view lanes);

}  // namespace fpprobe::ptx
