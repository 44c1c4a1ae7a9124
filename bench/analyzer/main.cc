// Measures the analyzer against libprotobuf, and against itself on a tenth of the input.
// docs/performance.md has the method.
#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "bench/analyzer/made_up_side.h"

namespace fpprobe::bench {
namespace {

namespace fs = std::filesystem;

constexpr int kRounds = 3;
constexpr int kGrowth = 10;

struct Case {
  const char* name;
  const char* title;
  Plan plan;
  // What the smaller run has a tenth of.
  std::vector<int Plan::*> grown;
};

std::vector<Case> Cases() {
  const auto many = [](Kinship kinship) {
    return Plan{.launches = 200, .kernels = 4, .processes = 2000, .kinship = kinship};
  };
  return {
      {"launches", "Launches: 1 to 10 million", {10'000'000, 100}, {&Plan::launches}},
      {"kernels", "Kernels: 2,000 to 20,000", {200'000, 20'000}, {&Plan::launches, &Plan::kernels}},
      {"renamed",
       "Kernels, all renamed in b",
       {.launches = 200'000, .kernels = 20'000, .renamed = true},
       {&Plan::launches, &Plan::kernels}},
      {"commands",
       "Processes: 200 to 2,000 commands",
       many(Kinship::kCommands),
       {&Plan::processes}},
      {"repeats", "Processes, as repeats", many(Kinship::kRepeats), {&Plan::processes}},
      {"ranks", "Processes, as ranks", many(Kinship::kRanks), {&Plan::processes}},
      {"tests", "Processes, as tests", many(Kinship::kTests), {&Plan::processes}},
      {"marks",
       "Tests in one process: 200 to 2,000",
       {400'000, 4, 2000},
       {&Plan::launches, &Plan::marked_tests}}};
}

// The least times of several rounds, since other work only ever adds to them, and the most memory.
struct Cost {
  double wall_s = HUGE_VAL;
  double cpu_s = HUGE_VAL;
  double megabytes = 0;
};

// In a process of its own, so that its memory is nobody else's.
void MeasureChild(const std::function<void()>& work, Cost& cost) {
  std::fflush(stdout);
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = fork();
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) {
    throw std::runtime_error("a step failed");
  }
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  const auto seconds = [](const timeval& time) { return time.tv_sec + 1e-6 * time.tv_usec; };
  cost = {std::min(cost.wall_s, wall.count()),
          std::min(cost.cpu_s, seconds(usage.ru_utime) + seconds(usage.ru_stime)),
          std::max(cost.megabytes, 1024e-6 * usage.ru_maxrss)};
}

// libprotobuf at its quickest: one message serves for all packets, so it allocates next to nothing.
void ParseOnly(const fs::path& path) {
  constexpr int kBlockBytes = 1 << 18;
  google::protobuf::io::FileInputStream file(open(path.c_str(), O_RDONLY), kBlockBytes);
  file.SetCloseOnDelete(true);
  google::protobuf::io::CodedInputStream input(&file);
  Packet packet;
  std::array<Packet, Packet::kApiCalls + 1> batches;
  while (input.ReadTag() != 0) {
    const auto limit = input.ReadLengthAndPushLimit();
    const void* body = nullptr;
    int available = 0;
    input.GetDirectBufferPointer(&body, &available);
    // A oneof frees its last member when another is set, so each kind has a message of its own.
    const size_t kind = available > 0 ? *static_cast<const uint8_t*>(body) >> 3 : 0;
    Packet& reused = kind < batches.size() ? batches[kind] : packet;
    if (reused.has_launches()) {
      reused.mutable_launches()->Clear();
    } else if (reused.has_api_calls()) {
      reused.mutable_api_calls()->Clear();
    } else {
      reused.Clear();
    }
    if (!reused.MergeFromCodedStream(&input)) throw std::runtime_error("a packet doesn't parse");
    input.PopLimit(limit);
  }
  if (!packet.has_end()) throw std::runtime_error(path.string() + " was not parsed to its end");
}

void WriteSides(const Plan& plan, const fs::path& folder) {
  Cost unused;
  MeasureChild(
      [&] {
        const std::vector<SampleKernel> a = ReadSampleKernels(FPPROBE_SAMPLE_TRACES, "a.pb");
        WriteSide(plan, a, a, 1, folder / "a");
        WriteSide(plan, a, ReadSampleKernels(FPPROBE_SAMPLE_TRACES, "b.pb"), 8, folder / "b");
      },
      unused);
}

void Analyze(const std::string& analyzer, const fs::path& folder, Cost& cost) {
  const fs::path report = folder / "report.txt";
  MeasureChild(
      [&] {
        execl(analyzer.c_str(), analyzer.c_str(), (folder / "a").c_str(), (folder / "b").c_str(),
              "-o", report.c_str(), nullptr);
        throw std::runtime_error("can't run " + analyzer);
      },
      cost);
  std::string headline;
  std::getline(std::ifstream(report), headline);
  // The word alone won't do: a suite's headline may be "None of 200 tests is slower in b".
  if (headline.find("× slower") == std::string::npos &&
      headline.find("tests are slower") == std::string::npos) {
    throw std::runtime_error("the report misses the slowdown: " + headline);
  }
}

void PrintRow(const char* title, const Cost& base, const Cost& cost) {
  std::printf("| %s | %.2f s | %.2f s | %.1f× | %.1f× | %.0f MB |\n", title, base.wall_s,
              cost.wall_s, cost.wall_s / base.wall_s, cost.cpu_s / base.cpu_s, cost.megabytes);
}

void RunCase(const Case& test, const std::string& analyzer, const fs::path& folder) {
  Plan tenth = test.plan;
  for (int Plan::*size : test.grown) tenth.*size /= kGrowth;
  WriteSides(tenth, folder / "tenth");
  WriteSides(test.plan, folder / "whole");
  const bool against_parsing = test.name == std::string_view("launches");
  Cost small;
  Cost large;
  Cost parsing;
  for (int round = 0; round < kRounds; ++round) {
    Analyze(analyzer, folder / "tenth", small);
    Analyze(analyzer, folder / "whole", large);
    if (!against_parsing) continue;
    MeasureChild(
        [&] {
          for (const char* side : {"a", "b"}) ParseOnly(folder / "whole" / side / "0.pb");
        },
        parsing);
  }
  if (against_parsing) PrintRow("10 million launches, against libprotobuf", parsing, large);
  PrintRow(test.title, small, large);
}

int RunBenchmark(const std::vector<std::string>& arguments) {
  std::vector<Case> cases = Cases();
  if (arguments.size() > 2) {
    std::erase_if(cases, [&](const Case& test) {
      return std::find(arguments.begin() + 2, arguments.end(), test.name) == arguments.end();
    });
  }
  if (arguments.size() < 2 || cases.size() < arguments.size() - 2) {
    std::fprintf(stderr, "usage: analyzer_bench ANALYZER NEW_FOLDER [CASE...]\ncases:");
    for (const Case& test : Cases()) std::fprintf(stderr, " %s", test.name);
    std::fprintf(stderr, "\n");
    return EXIT_FAILURE;
  }
  std::printf(
      "| Work (%u cores) | Base | Analyzer | Wall | CPU | Memory |\n|---|---|---|---|---|---|\n",
      std::thread::hardware_concurrency());
  for (const Case& test : cases) RunCase(test, arguments[0], fs::path(arguments[1]) / test.name);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace fpprobe::bench

int main(int argc, char** argv) {
  try {
    return fpprobe::bench::RunBenchmark({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "analyzer_bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
