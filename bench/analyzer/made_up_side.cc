#include "bench/analyzer/made_up_side.h"

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>

#include "proto/framing.h"

namespace fpprobe::bench {
namespace {

// As many launches, with their calls, as fill one of the recorder's activity buffers.
constexpr int kLaunchesInPacket = 4096;
constexpr int kLaunchesInStep = 200;
constexpr int kStreams = 3;
constexpr int kFirstStream = 13;
constexpr int64_t kEpochNs = 1'700'000'000'000'000'000;
constexpr int64_t kSecondNs = 1'000'000'000;

enum CallName : uint8_t { kLaunchKernel = 1, kMemcpyAsync, kDeviceSynchronize };
constexpr std::array kCallNames = {"cudaLaunchKernel", "cudaMemcpyAsync", "cudaDeviceSynchronize"};

struct Record {
  uint32_t subject = 0;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  uint32_t stream = 0;
  int64_t correlation = 0;

  int64_t end_ns() const { return start_ns + duration_ns; }
};

// Fills the columns that all batches have, and leaves the others to `fill_rest`.
template <typename Batch, typename FillRest>
void FillBatch(std::vector<Record>& records, Batch& batch, FillRest fill_rest) {
  Record previous;
  for (const Record& record : records) {
    batch.add_start_delta_ns(record.start_ns - previous.start_ns);
    batch.add_duration_ns(record.duration_ns);
    batch.add_correlation_delta(record.correlation - previous.correlation);
    fill_rest(batch, record);
    previous = record;
  }
  records.clear();
}

// A program that goes round its kernels on several streams, and ends each step with a copy and a
// wait.
class ProcessWriter {
 public:
  ProcessWriter(const Plan& plan, std::vector<const SampleKernel*> kernels, int slowdown, int index)
      : plan_(plan),
        kernels_(std::move(kernels)),
        slowdown_(slowdown),
        index_(index),
        random_(2 * index + slowdown),
        now_ns_(kEpochNs + (plan.kinship == Kinship::kRanks ? 0 : 1000 * kSecondNs * index)) {}

  void Write(const std::filesystem::path& path) {
    file_.exceptions(std::ios::failbit | std::ios::badbit);
    file_.open(path, std::ios::binary);
    Begin();
    const int launches_in_test = plan_.launches / std::max(plan_.marked_tests, 1);
    for (int i = 0; i < plan_.launches; ++i) {
      if (plan_.marked_tests > 0 && i % launches_in_test == 0) MarkTest(i / launches_in_test);
      Launch(i % plan_.kernels, i / plan_.kernels + 1);
      if ((i + 1) % kLaunchesInStep == 0) EndStep();
      if ((i + 1) % kLaunchesInPacket == 0) Flush();
    }
    EndStep();
    Flush();
    Add().mutable_end()->set_time_ns(now_ns_);
    trace_.SerializeToOstream(&file_);
    file_.close();
  }

 private:
  Packet& Add() { return *trace_.add_packet(); }

  // Within a tenth of `ns`.
  int64_t About(int64_t ns) { return ns * (922 + static_cast<int64_t>(random_() % 205)) / 1024; }

  void Begin() {
    const std::string number = std::to_string(index_);
    Add().set_magic(std::string(framing::kMagic));
    Header& header = *Add().mutable_header();
    header.set_format_version(framing::kFormatVersion);
    header.set_mode(MODE_AUTO);
    header.set_run_id(index_);
    header.set_host_name("made-up-host");
    header.set_process_start_ns(now_ns_);
    header.add_command_line("made-up-program");
    if (plan_.kinship == Kinship::kCommands) header.add_command_line(number);
    if (plan_.kinship == Kinship::kRanks) header.set_rank(index_);
    if (plan_.kinship == Kinship::kTests) Add().mutable_test_mark()->set_name("made-up-" + number);
    *Add().mutable_device() = kernels_[0]->device;
    for (size_t i = 0; i < kCallNames.size(); ++i) {
      Name& name = *Add().mutable_name();
      name.set_id(i + 1);
      name.set_text(kCallNames[i]);
    }
    now_ns_ += kSecondNs / 2;
  }

  void MarkTest(int number) {
    TestMark& mark = *Add().mutable_test_mark();
    mark.set_time_ns(now_ns_);
    mark.set_name("made-up-" + std::to_string(number));
  }

  static uint32_t ConfigId(int kernel, bool probed) { return 2 * kernel + (probed ? 2 : 1); }

  void Define(int kernel) {
    const SampleKernel& sample = *kernels_[kernel];
    const std::string name =
        (plan_.renamed && slowdown_ > 1 ? "renamed_" : "made_up_") + std::to_string(kernel);
    Function& function = *Add().mutable_function() = sample.function;
    function.set_id(kernel + 1);
    function.set_name("_Z" + std::to_string(name.size()) + name + "Pf");
    for (const bool probed : {false, true}) {
      LaunchConfig& config = *Add().mutable_launch_config();
      config.set_id(ConfigId(kernel, probed));
      config.set_function_id(kernel + 1);
      config.set_device_id(kernels_[0]->device.id());
      *config.mutable_grid() = sample.counts.grid();
      *config.mutable_block() = sample.counts.block();
      config.set_probed(probed);
    }
  }

  void Call(CallName name, int64_t duration_ns) {
    calls_.push_back({name, now_ns_, duration_ns, 0, ++correlation_});
    now_ns_ += duration_ns + About(700);
  }

  // `number` counts that kernel's launches from 1.
  void Launch(int kernel, unsigned number) {
    if (number == 1) Define(kernel);
    // The second launch, and then every power of 8 times as late.
    const bool probed = std::has_single_bit(number) && std::countr_zero(number) % 3 == 1;
    if (probed) {
      ProbeCounts& counts = *Add().mutable_probe_counts() = kernels_[kernel]->counts;
      counts.set_function_id(kernel + 1);
      counts.set_first_launch_number(number);
      counts.set_first_launch_ns(now_ns_);
    }
    Call(kLaunchKernel, About(5000));
    // From 1 to 25 microseconds, so that the GPU is now idle and now behind.
    int64_t duration_ns = About(1000 + 1500 * (kernel * 7 % 17));
    if (kernel % 10 == 0) duration_ns *= slowdown_;
    if (probed) duration_ns *= 4;
    const uint32_t stream = kernel / 4 % kStreams;
    const int64_t start_ns = std::max(now_ns_, free_ns_[stream]) + About(1000);
    free_ns_[stream] = start_ns + duration_ns;
    launches_.push_back(
        {ConfigId(kernel, probed), start_ns, duration_ns, kFirstStream + stream, correlation_});
  }

  void EndStep() {
    Call(kMemcpyAsync, About(8000));
    copies_.push_back({0, std::max(now_ns_, std::ranges::max(free_ns_)), About(2000), kFirstStream,
                       correlation_});
    Call(kDeviceSynchronize, copies_.back().end_ns() - now_ns_ + About(3000));
  }

  void Flush() {
    // Records come in order of completion, which across streams is not the order of their starts.
    std::ranges::sort(launches_, {}, &Record::end_ns);
    FillBatch(launches_, *Add().mutable_launches(), [](Launches& batch, const Record& record) {
      batch.add_config_id(record.subject);
      batch.add_stream(record.stream);
    });
    FillBatch(copies_, *Add().mutable_transfers(), [](Transfers& batch, const Record& record) {
      batch.add_kind(TRANSFER_KIND_DEVICE_TO_HOST);
      batch.add_bytes(sizeof(float));
      batch.add_pageable(false);
      batch.add_device_id(0);
      batch.add_stream(record.stream);
    });
    FillBatch(calls_, *Add().mutable_api_calls(), [](ApiCalls& batch, const Record& record) {
      batch.add_name_id(record.subject);
      batch.add_thread(0);
    });
    trace_.SerializeToOstream(&file_);
    trace_.Clear();
  }

  const Plan& plan_;
  std::vector<const SampleKernel*> kernels_;
  int slowdown_;
  int index_;
  std::minstd_rand random_;
  int64_t now_ns_;
  std::array<int64_t, kStreams> free_ns_ = {};
  int64_t correlation_ = 0;
  std::vector<Record> launches_;
  std::vector<Record> copies_;
  std::vector<Record> calls_;
  Trace trace_;
  std::ofstream file_;
};

// A sample's first kernel only fills its input.
std::optional<SampleKernel> LastProbedKernel(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Trace trace;
  if (!trace.ParseFromIstream(&file)) throw std::runtime_error(path.string() + " is no trace");
  SampleKernel kernel;
  for (const Packet& packet : trace.packet()) {
    if (packet.has_device()) kernel.device = packet.device();
    if (packet.has_probe_counts()) kernel.counts = packet.probe_counts();
  }
  for (const Packet& packet : trace.packet()) {
    if (packet.function().id() == kernel.counts.function_id()) kernel.function = packet.function();
  }
  if (!kernel.function.has_code()) return std::nullopt;
  return kernel;
}

}  // namespace

std::vector<SampleKernel> ReadSampleKernels(const std::filesystem::path& samples,
                                            const char* file_name) {
  const std::set<std::filesystem::path> folders(std::filesystem::directory_iterator(samples), {});
  std::vector<SampleKernel> kernels;
  for (const std::filesystem::path& folder : folders) {
    if (!std::filesystem::is_directory(folder)) continue;
    if (auto kernel = LastProbedKernel(folder / file_name)) kernels.push_back(*std::move(kernel));
  }
  if (kernels.empty()) throw std::runtime_error(samples.string() + " holds no exact counts");
  return kernels;
}

void WriteSide(const Plan& plan, const std::vector<SampleKernel>& kernels,
               const std::vector<SampleKernel>& rebuilt, int slowdown,
               const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::vector<const SampleKernel*> chosen(plan.kernels);
  for (size_t i = 0; i < chosen.size(); ++i) {
    const std::vector<SampleKernel>& source = i % 10 == 0 ? rebuilt : kernels;
    chosen[i] = &source[i % source.size()];
  }
  for (int index = 0; index < plan.processes; ++index) {
    ProcessWriter(plan, chosen, slowdown, index).Write(folder / (std::to_string(index) + ".pb"));
  }
}

}  // namespace fpprobe::bench
