// Which twins are admitted, and what is held back for them, on a made-up driver.
#include "inject/probe/waiter_watch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

namespace fpprobe::inject {
namespace {

// How many more queries find the twins unfinished.
int queries_until_twins_end = 0;

class WaiterWatchTest : public testing::Test {
 protected:
  WaiterWatchTest() {
    queries_until_twins_end = 0;
    driver.cuEventCreate = [](CUevent*, unsigned) { return CUDA_SUCCESS; };
    driver.cuThreadExchangeStreamCaptureMode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
    driver.cuEventRecord = [](CUevent, CUstream) { return CUDA_SUCCESS; };
    driver.cuEventQuery = [](CUevent) {
      return queries_until_twins_end-- > 0 ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    };
  }

  StreamKey Stream(size_t stream, size_t context = 0) {
    return {reinterpret_cast<CUcontext>(&handles[context]),
            reinterpret_cast<CUstream>(&handles[stream])};
  }

  void LaunchWaiter(const StreamKey& stream) {
    watch.BeginWaiter(stream);
    busy.push_back(stream);
    watch.EndWaiter(stream.context);
  }

  bool LaunchTwin(const StreamKey& stream) {
    if (!watch.AdmitTwin(stream)) return false;
    watch.EndTwin(stream);
    return true;
  }

  std::array<char, 3> handles{};
  std::vector<StreamKey> busy;
  DriverApi driver;
  WaiterWatch watch{driver,
                    [this](const StreamKey& key) { return std::ranges::count(busy, key) == 0; }};
};

TEST_F(WaiterWatchTest, AdmitsNoTwinBesideAnUnfinishedWaiter) {
  EXPECT_TRUE(LaunchTwin(Stream(1)));
  LaunchWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(1)));
  EXPECT_TRUE(LaunchTwin(Stream(1, /*context=*/1)));
  busy.clear();
  EXPECT_TRUE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, AdmitsNoTwinWhileAnotherThreadSubmitsAWaiter) {
  watch.BeginWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, AdmitsNoTwinBehindAWaiterEither) {
  LaunchWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(0)));
}

TEST_F(WaiterWatchTest, ForgetsAWaiterThatTheHostHasWaitedFor) {
  LaunchWaiter(Stream(0));
  busy.clear();
  watch.ForgetFinishedWaiters(Stream(0).context);
  busy.push_back(Stream(0));
  EXPECT_TRUE(LaunchTwin(Stream(0)));
}

TEST_F(WaiterWatchTest, HoldsAWaiterBackUntilTheTwinsOfOtherStreamsHaveEnded) {
  ASSERT_TRUE(LaunchTwin(Stream(1)));
  queries_until_twins_end = 10;
  EXPECT_FALSE(watch.HasTwinsBeside(Stream(1)));
  EXPECT_TRUE(watch.HasTwinsBeside(Stream(0)));
  EXPECT_TRUE(watch.AwaitTwinsBeside(Stream(0)));
  EXPECT_LE(queries_until_twins_end, 0);
  EXPECT_TRUE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, CountsATwinThatAnotherThreadIsStillLaunching) {
  ASSERT_TRUE(watch.AdmitTwin(Stream(1)));
  EXPECT_TRUE(watch.HasTwinsBeside(Stream(0)));
  EXPECT_TRUE(watch.HasTwinsBeside(Stream(1)));
  watch.EndTwin(Stream(1));
  EXPECT_FALSE(watch.HasTwinsBeside(Stream(0)));
}

}  // namespace
}  // namespace fpprobe::inject
