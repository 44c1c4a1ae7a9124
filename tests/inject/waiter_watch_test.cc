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
    driver_.cuEventCreate = [](CUevent*, unsigned) { return CUDA_SUCCESS; };
    driver_.cuThreadExchangeStreamCaptureMode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
    driver_.cuEventRecord = [](CUevent, CUstream) { return CUDA_SUCCESS; };
    driver_.cuEventQuery = [](CUevent) {
      return queries_until_twins_end-- > 0 ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    };
  }

  StreamKey Stream(size_t stream, size_t context = 0) {
    return {reinterpret_cast<CUcontext>(&handles_[context]),
            reinterpret_cast<CUstream>(&handles_[stream])};
  }

  void LaunchWaiter(const StreamKey& stream) {
    watch_.BeginWaiter(stream);
    busy_.push_back(stream);
    watch_.EndWaiter(stream.context);
  }

  bool LaunchTwin(const StreamKey& stream) {
    if (!watch_.AdmitTwin(stream)) return false;
    watch_.EndTwin(stream);
    return true;
  }

  std::array<char, 3> handles_{};
  std::vector<StreamKey> busy_;
  DriverApi driver_;
  WaiterWatch watch_{driver_,
                     [this](const StreamKey& key) { return std::ranges::count(busy_, key) == 0; }};
};

TEST_F(WaiterWatchTest, AdmitsNoTwinBesideAnUnfinishedWaiter) {
  EXPECT_TRUE(LaunchTwin(Stream(1)));
  LaunchWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(1)));
  EXPECT_TRUE(LaunchTwin(Stream(1, /*context=*/1)));
  busy_.clear();
  EXPECT_TRUE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, AdmitsNoTwinWhileAnotherThreadSubmitsAWaiter) {
  watch_.BeginWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, AdmitsNoTwinBehindAWaiterEither) {
  LaunchWaiter(Stream(0));
  EXPECT_FALSE(LaunchTwin(Stream(0)));
}

TEST_F(WaiterWatchTest, ForgetsAWaiterThatTheHostHasWaitedFor) {
  LaunchWaiter(Stream(0));
  busy_.clear();
  watch_.ForgetFinishedWaiters(Stream(0).context);
  busy_.push_back(Stream(0));
  EXPECT_TRUE(LaunchTwin(Stream(0)));
}

TEST_F(WaiterWatchTest, HoldsAWaiterBackUntilTheTwinsOfOtherStreamsHaveEnded) {
  ASSERT_TRUE(LaunchTwin(Stream(1)));
  queries_until_twins_end = 10;
  EXPECT_FALSE(watch_.HasTwinsBeside(Stream(1)));
  EXPECT_TRUE(watch_.HasTwinsBeside(Stream(0)));
  EXPECT_TRUE(watch_.AwaitTwinsBeside(Stream(0)));
  EXPECT_LE(queries_until_twins_end, 0);
  EXPECT_TRUE(LaunchTwin(Stream(1)));
}

TEST_F(WaiterWatchTest, CountsATwinThatAnotherThreadIsStillLaunching) {
  ASSERT_TRUE(watch_.AdmitTwin(Stream(1)));
  EXPECT_TRUE(watch_.HasTwinsBeside(Stream(0)));
  EXPECT_TRUE(watch_.HasTwinsBeside(Stream(1)));
  watch_.EndTwin(Stream(1));
  EXPECT_FALSE(watch_.HasTwinsBeside(Stream(0)));
}

}  // namespace
}  // namespace fpprobe::inject
