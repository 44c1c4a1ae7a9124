// What keeps a recording cheap: the launch path's tables and the modules' copies.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>
#include <thread>

#include "inject/host/growing_map.h"
#include "inject/host/spilled_bytes.h"
#include "tests/inject/recording.h"

namespace fpprobe::inject {
namespace {

using LaunchPath = RecordingTest;

TEST_F(LaunchPath, NeitherLocksNorAllocatesNorWrites) {
  const std::string settings =
      "LD_PRELOAD=" + test::Quoted(FPPROBE_FAKE_FOLDER "/libfake_meter.so") +
      " FPPROBE_PROBE_BUDGET=0 FPPROBE_MODE=";
  // A launch that is due for a probe or a sample of its caller may, and each of the three kernels
  // can have one of each.
  const std::map<std::string, uint64_t> allowed = {
      {"timing FPPROBE_CALLERS=0", 0}, {"auto FPPROBE_CALLERS=0", 30}, {"timing", 30}};
  for (const auto& [mode, most] : allowed) {
    std::istringstream counts(
        test::OutputOf(HostCommand(settings + mode, "metered 900"), folder().path()));
    uint64_t warming_up = 0;
    uint64_t steady = 0;
    ASSERT_TRUE(counts >> warming_up >> steady) << mode;
    EXPECT_GT(warming_up, 0U) << mode;
    EXPECT_LE(steady, most) << mode;
  }
}

struct CollidingKey {
  int number;

  bool operator==(const CollidingKey&) const = default;
  uint64_t Hash() const { return number % 7; }
};

TEST(GrowingMap, KeepsOneValueAKeyUnderManyThreads) {
  constexpr int kKeys = 500;
  constexpr int kThreads = 8;
  GrowingMap<CollidingKey, int> map;
  {
    std::vector<std::jthread> threads(kThreads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int key = 0; key < kKeys; ++key) map[{key}] += key;
      });
    }
  }
  int keys = 0;
  map.ForEach([&](CollidingKey key, const std::atomic<int>& value) {
    EXPECT_EQ(value, key.number * kThreads);
    EXPECT_EQ(map.Find(key), &value);
    ++keys;
  });
  EXPECT_EQ(keys, kKeys);
  EXPECT_EQ(map.Find({kKeys}), nullptr);
}

TEST(SpilledBytes, AreTheSameWhereverTheyAreKept) {
  std::string bytes;
  while (bytes.size() < 1 << 20) bytes += std::to_string(bytes.size());
  const test::ScratchFolder scratch;
  const bool has_room = std::filesystem::space(scratch.path()).available > uint64_t{5} << 30;
  for (const bool usable : {false, true}) {
    setenv("TMPDIR", (scratch / (usable ? "." : "absent")).c_str(), 1);
    const SpilledBytes copy(bytes);
    copy.Evict();
    EXPECT_TRUE(copy.view() == bytes);
    EXPECT_TRUE(copy.spilled() == usable || !has_room);
    EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
    EXPECT_FALSE(SpilledBytes("small").spilled());
  }
  unsetenv("TMPDIR");
}

}  // namespace
}  // namespace fpprobe::inject
