// Made-up loops, and what is expected of a cause outside their kernels' code.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <string>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer::run_causes {

using Steps = MadeUpProgram;

inline constexpr uint64_t kMegabyte = 1 << 20;

inline Steps Loop(int trips, const std::function<void(Steps&)>& body) {
  return Steps().Repeat(trips, body).Wait();
}

// The host needs 64 µs to prepare a kernel of 100 µs, and so stays ahead.
inline void PipelinedStep(Steps& p) { p.Compute(60 * kMicro).Launch(); }

// It is the only cause, and leaves next to nothing unexplained.
inline void ExpectSoleCause(const Report& report, const std::string& id, const std::string& words,
                            const std::string& confidence = "high") {
  ASSERT_THAT(Ids(report["causes"]), testing::ElementsAre(id)) << report["causes"].dump();
  const Report& cause = report["causes"][0];
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_EQ(cause["confidence"], confidence);
  EXPECT_THAT(cause.dump(), testing::HasSubstr(words));
  EXPECT_GT(cause["delta_ns"].get<double>(), 0.95 * report["delta_ns"].get<double>());
}

}  // namespace fpprobe::analyzer::run_causes
