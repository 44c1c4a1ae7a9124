// Gaps in which the GPU may have run kernels that CUPTI doesn't report.
#include <gmock/gmock.h>

#include <string>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// In each step the host waits that long for something after its kernel.
MadeUpProgram WaitingForChildren(int64_t children_ns) {
  return MadeUpProgram().Repeat(200, [&](MadeUpProgram& program) {
    program.Launch().Wait("cudaDeviceSynchronize", children_ns).Compute(children_ns);
  });
}

std::string LaunchingFromDevice(const MadeUpProgram& program) {
  return WithPackets(program.Bytes(), [](Packet& packet) {
    if (packet.has_function()) packet.mutable_function()->set_launches_from_device(true);
  });
}

TEST(UnreportedWork, IsNeitherIdleTimeNorTheHostsFault) {
  const MadeUpProgram fast = WaitingForChildren(kMilli);
  const MadeUpProgram slow = WaitingForChildren(3 * kMilli);
  EXPECT_THAT(Ids(Compare(fast, slow)["causes"]), Not(IsEmpty()));

  const std::vector<std::string> sides = {LaunchingFromDevice(fast), LaunchingFromDevice(slow)};
  const Report report = ReportOn(sides);
  EXPECT_EQ(report["verdict"], "slower");
  EXPECT_THAT(Ids(report["causes"]), IsEmpty());
  EXPECT_THAT(Ids(report["findings"]), IsEmpty());
  EXPECT_EQ(PartNamed(report, "gpu-idle")["may_hold_unreported_work"], true);
  EXPECT_EQ(PartNamed(report, "gpu-work")["may_hold_unreported_work"], false);
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("step: it can launch kernels or graphs"));
  EXPECT_THAT(InvokeOn(sides).out,
              AllOf(HasSubstr("gaps or unreported work"), Not(HasSubstr("GPU idle"))));
}

TEST(UnreportedWork, MayBeInConditionalNodes) {
  MadeUpProgram program = WaitingForChildren(kMilli);
  EXPECT_THAT(InvokeOn({program.Bytes()}).out, HasSubstr("GPU idle"));
  fpprobe::Loss& loss = *program.AddPacket().mutable_loss();
  loss.set_name("unreported_conditional_nodes");
  loss.set_count(1);
  EXPECT_THAT(InvokeOn({program.Bytes()}).out,
              AllOf(HasSubstr("gaps or unreported work"), Not(HasSubstr("GPU idle"))));
}

TEST(UnreportedWork, LeavesAGateOnTheGapsUnjudged) {
  const auto status = [](bool from_device, const char* id) {
    const auto mark = [&](Packet& packet) {
      packet.mutable_function()->set_launches_from_device(from_device);
    };
    const std::string trace = MadeUpTrace(MadeUpKernel()).Edit(Packet::kFunction, mark).Bytes();
    return InvokeOn({trace, trace}, {"--fail-on", id}).status;
  };
  for (const char* id : {"synchronization", "launch-count", "api-calls", "host-code"}) {
    EXPECT_EQ(status(false, id), 0) << id;
    EXPECT_EQ(status(true, id), 3) << id;
  }
  EXPECT_EQ(status(true, "fp64-promotion"), 0);
}

}  // namespace
}  // namespace fpprobe::analyzer
