// A CUPTI that crashes on a driver too old for it, as 13.2 does. The rest is the made-up CUPTI's.
#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int cuptiGetVersion(uint32_t* /*version*/) { std::abort(); }
