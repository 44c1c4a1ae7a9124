#include "inject/probe/twin_parameters.h"

#include <cuda.h>
#include <gmock/gmock.h>

#include <array>
#include <cstring>

namespace fpprobe::inject {
namespace {

// Of a kernel that takes three words, so that there is padding before the request.
class AddedRequest : public testing::Test {
 protected:
  bool IsWhole(void** as_pointers, void** as_extra) const {
    return TwinParameters(map, request, as_pointers, as_extra).IsWhole();
  }
  void ExpectRequestAt(const void* place) const {
    EXPECT_EQ(std::memcmp(place, &request, sizeof(request)), 0);
  }

  sass::SampleMap map = {.parameter_ordinal = 3, .parameter_offset = 16};
  sass::SampleRequest request = {1, 2, 3, 4, 5, 6, 7};
  std::array<uint32_t, 3> values = {11, 22, 33};
  size_t bytes = sizeof(values);
  std::array<void*, 3> pointers = {values.data(), &values[1], &values[2]};
  std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_BUFFER_POINTER,
                                values.data(), CU_LAUNCH_PARAM_END};
};

TEST_F(AddedRequest, FollowsTheHostsPointers) {
  for (void** no_buffer : {static_cast<void**>(nullptr), &extra.back()}) {
    TwinParameters parameters(map, request, pointers.data(), no_buffer);
    ASSERT_TRUE(parameters.IsWhole());
    EXPECT_EQ(parameters.extra(), nullptr);
    for (size_t i = 0; i < pointers.size(); ++i) EXPECT_EQ(parameters.pointers()[i], pointers[i]);
    // The caller's request need not outlive the launch call.
    EXPECT_NE(parameters.pointers()[3], &request);
    ExpectRequestAt(parameters.pointers()[3]);
  }
}

TEST_F(AddedRequest, IsAloneWhereTheKernelHasNoParameters) {
  map = {};
  TwinParameters parameters(map, request, nullptr, nullptr);
  ASSERT_TRUE(parameters.IsWhole());
  ExpectRequestAt(parameters.pointers()[0]);
}

TEST_F(AddedRequest, FollowsACopyOfTheHostsBuffer) {
  TwinParameters parameters(map, request, nullptr, extra.data());
  ASSERT_TRUE(parameters.IsWhole());
  EXPECT_EQ(parameters.pointers(), nullptr);
  void** made = parameters.extra();
  ASSERT_EQ(made[0], CU_LAUNCH_PARAM_BUFFER_POINTER);
  ASSERT_EQ(made[2], CU_LAUNCH_PARAM_BUFFER_SIZE);
  EXPECT_EQ(made[4], CU_LAUNCH_PARAM_END);
  ASSERT_EQ(*static_cast<const size_t*>(made[3]), map.parameter_offset + sizeof(request));
  EXPECT_EQ(std::memcmp(made[1], values.data(), sizeof(values)), 0);
  ExpectRequestAt(static_cast<const char*>(made[1]) + map.parameter_offset);
  EXPECT_EQ(bytes, sizeof(values));
}

TEST_F(AddedRequest, NeedsExactlyOneForm) {
  EXPECT_FALSE(IsWhole(nullptr, nullptr));
  EXPECT_FALSE(IsWhole(pointers.data(), extra.data()));
}

TEST_F(AddedRequest, NeedsABufferOfTheKernelsSize) {
  for (const size_t wrong : {0, 8, 17}) {
    bytes = wrong;
    EXPECT_FALSE(IsWhole(nullptr, extra.data())) << wrong;
  }
}

TEST_F(AddedRequest, NeedsBothKeysAndNoOther) {
  EXPECT_FALSE(IsWhole(nullptr, &extra[2]));
  std::array<void*, 7> longer = {extra[0], extra[1], extra[2],           extra[3],
                                 &bytes,   &bytes,   CU_LAUNCH_PARAM_END};
  EXPECT_FALSE(IsWhole(nullptr, longer.data()));
  extra[2] = CU_LAUNCH_PARAM_END;
  EXPECT_FALSE(IsWhole(nullptr, extra.data()));
}

}  // namespace
}  // namespace fpprobe::inject
