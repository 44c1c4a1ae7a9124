// Tells from a CUDA API function's name what it does to the flow of work.
#pragma once

#include <cstdint>
#include <string>

namespace fpprobe::analyzer {

// Where threads are in several calls at once, the time goes to the first of these.
enum class CallKind : uint8_t {
  kOther,
  kCopy,
  kReadBack,  // A copy of Route::kReadBack, which the name alone doesn't tell.
  kLaunch,
  kWait,
  kPoll,
};

struct CallTraits {
  CallKind kind = CallKind::kOther;
  bool blocks = false;  // It returns only when earlier GPU work is done.
  bool loads_code = false;
};

CallTraits TraitsOfCall(const std::string& name);

}  // namespace fpprobe::analyzer
