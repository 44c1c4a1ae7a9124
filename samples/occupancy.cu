// Walks through a graph. Every hop waits for the one before it, so only more warps hide the
// latency. Build a is held to 32 registers, and an SM of 64 K registers runs two blocks of 1,024
// threads. Build b may use more, and the SM runs one.

#include "samples/harness.h"

constexpr int kNodes = 1 << 18;
constexpr int kPhases = 16;
constexpr int kRounds = 64;
constexpr int kThreads = 1024;
constexpr int kBlocks = 1024;
constexpr int kWarpSize = 32;
constexpr int kLaunches = 12;

struct alignas(8) Node {
  unsigned next;
  float reward;
};

// A warp takes one walk, and each of its lanes scores it with another discount.
__global__ void Walk(const Node* __restrict__ nodes, const float* __restrict__ discounts,
                     int rounds, float* scores) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  const float discount = discounts[threadIdx.x];
  unsigned position = index / kWarpSize;
  float returns[kPhases] = {};
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (float& value : returns) {
      const Node node = nodes[position];
      value = value * discount + node.reward;
      position = node.next;
    }
  }
  float score = 0.0f;
#pragma unroll
  for (const float value : returns) score = score * discount + value;
  scores[index] = score;
}

// The edges form one random cycle, so walks never merge and keep missing the L1 cache.
std::vector<Node> MakeGraph(const std::vector<float>& rewards) {
  std::vector<Node> nodes(rewards.size());
  for (unsigned i = 0; i < nodes.size(); ++i) nodes[i] = {i, rewards[i]};
  sample::Random random;
  for (size_t i = nodes.size() - 1; i > 0; --i) {
    std::swap(nodes[i].next, nodes[random.Next() % i].next);
  }
  return nodes;
}

int main(int argc, char** argv) {
  sample::Harness harness(argc, argv);
  const sample::DeviceArray<Node> nodes(MakeGraph(harness.Inputs(kNodes, 0.0f, 1.0f)));
  const sample::DeviceArray<float> discounts(harness.Inputs(kThreads, 0.5f, 0.9f));
  const sample::DeviceArray<float> scores(kBlocks * kThreads);
  for (int launch = 0; launch < kLaunches; ++launch) {
    harness.Launch("Walk", Walk, kBlocks, kThreads, nodes.data(), discounts.data(), kRounds,
                   scores.data());
  }
  harness.Finish(scores);
}
