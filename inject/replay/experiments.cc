#include "inject/replay/experiments.h"

#include <algorithm>
#include <chrono>

#include "inject/replay/replay_policy.h"
#include "ptx/effects.h"

namespace fpprobe::inject {
namespace {

using Clock = std::chrono::steady_clock;

enum Form : uint8_t { kPlain, kFenced };

}  // namespace

Experiments::Experiments(const DriverApi& driver, FunctionSettings& settings,
                         const Subject& subject, ReplayOutcome& outcome)
    : driver_(driver),
      subject_(subject),
      outcome_(outcome),
      loader_(stream_, settings, subject.call, subject.kernel, subject.source) {}

std::optional<uint32_t> Experiments::AttributeOf(CUfunction function,
                                                 CUfunction_attribute attribute) const {
  return driver_.FunctionAttribute(function, attribute);
}

void Experiments::PrepareControl() {
  try {
    loader_.InParallel(control_.size(), Clock::time_point::max(), [&](size_t form) {
      control_[form] = form == kPlain ? loader_.Load({}) : loader_.LoadFenced({});
    });
  } catch (const DriverError& error) {
    throw ReplayRefusal(std::string("the driver didn't take its PTX: ") + error.what());
  }
  // A CUDA 12 cubin doesn't tell of -maxrregcount, but its spills do.
  const auto change_in = [&](CUfunction_attribute attribute) {
    return AttributeOf(control_[kPlain].function, attribute) <=>
           AttributeOf(subject_.kernel.function, attribute);
  };
  if (!subject_.options_known && std::is_gt(change_in(CU_FUNC_ATTRIBUTE_NUM_REGS)) &&
      std::is_lt(change_in(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES))) {
    loader_.CapRegisters(AttributeOf(subject_.kernel.function, CU_FUNC_ATTRIBUTE_NUM_REGS).value());
    control_[kPlain] = loader_.Load({});
  }
}

std::vector<Edits> Experiments::ChooseVariants() const {
  CUdevice device = 0;
  driver_.cuCtxGetDevice(&device);
  const auto of_device = [&](CUdevice_attribute attribute) {
    return driver_.DeviceAttribute(device, attribute).value_or(0);
  };
  const auto of_kernel = [&](CUfunction_attribute attribute) {
    return AttributeOf(control_[kPlain].function, attribute).value_or(0);
  };
  const LaunchShape& shape = subject_.call.shape;
  const uint32_t carveout = of_kernel(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return VariantsToTry(
      loader_.source(), subject_.plan,
      {.compute_capability = driver_.ComputeCapability(device).value_or(0),
       .max_threads = of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
       .max_blocks = of_device(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
       .registers = of_device(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
       .shared_bytes = of_device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
       .reserved_shared_bytes_per_block =
           of_device(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)},
      {.threads = shape.ThreadsPerBlock(),
       .registers_per_thread = of_kernel(CU_FUNC_ATTRIBUTE_NUM_REGS),
       .shared_bytes = of_kernel(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + shape.dynamic_shared_bytes,
       .carveout_percent = carveout <= 100 ? std::optional(carveout) : std::nullopt});
}

void Experiments::PrepareVariants() {
  constexpr std::chrono::milliseconds kCompilingTime(1000);
  const std::vector<Edits> all = ChooseVariants();
  const size_t most = std::min(all.size(), subject_.most_variants.value_or(all.size()));
  variants_.resize(most);
  outcome_.variants.resize(most);
  // Other values could then change where it stores, or whether it ends.
  const bool values_may_steer = ptx::ValuesMaySteer(loader_.source());
  // The driver has cached what an earlier launch had time for.
  const auto deadline =
      subject_.most_variants ? Clock::time_point::max() : Clock::now() + kCompilingTime;
  const size_t tried = loader_.InParallel(most, deadline, [&](size_t index) {
    VariantOutcome& outcome = outcome_.variants[index];
    outcome.edits = all[index];
    try {
      variants_[index][kPlain] = loader_.Load(outcome.edits);
      if (values_may_steer && ChangeValues(outcome.edits)) {
        variants_[index][kFenced] = loader_.LoadFenced(outcome.edits);
      }
    } catch (const std::runtime_error& error) {
      outcome.failure = field::VariantFailure::VARIANT_FAILURE_REJECTED;
      outcome.failure_detail = error.what();
    }
  });
  outcome_.variants.resize(tried);
  outcome_.untried_variants = all.size() - tried;
}

void Experiments::Check(VariantOutcome& outcome, CUfunction function) {
  running_ = &outcome;
  outcome.registers = AttributeOf(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
  outcome.local_bytes = AttributeOf(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  const uint64_t first_ns = sandbox_.Run(function);
  outcome.outputs = sandbox_.outputs().CompareWithReference();
  runners_.push_back({&outcome, function, TimedRunsOf(first_ns)});
}

// So that a clock that drifts favours none.
void Experiments::TimeInRounds() {
  const int rounds = std::ranges::max(runners_, {}, &Runner::timed_runs).timed_runs;
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [outcome, function, timed_runs] : runners_) {
      if (round >= timed_runs) continue;
      running_ = outcome;
      outcome->durations_ns.push_back(sandbox_.RunAgain(function));
    }
  }
}

void Experiments::RunAll() {
  CUfunction original = subject_.kernel.function;
  PrepareControl();
  sandbox_.Survey(control_[kFenced], loader_.LikelyWritten(), ptx::StoresMayVary(loader_.source()));
  PrepareVariants();

  running_ = &outcome_.original;
  sandbox_.Run(original);
  sandbox_.outputs().TakeAsReference();
  Check(outcome_.original, original);
  Check(outcome_.control, control_[kPlain].function);
  sandbox_.outputs().TakeAsReference();
  for (size_t index = 0; index < outcome_.variants.size(); ++index) {
    VariantOutcome& outcome = outcome_.variants[index];
    const auto& [plain, fenced] = variants_[index];
    running_ = &outcome;
    try {
      if (!outcome.failure && fenced.module) outcome.failure = sandbox_.Trial(fenced);
      if (!outcome.failure) Check(outcome, plain.function);
    } catch (const DriverError& error) {
      stream_.Finish();
      outcome.failure = field::VariantFailure::VARIANT_FAILURE_REJECTED;
      outcome.failure_detail = error.what();
    }
  }
  TimeInRounds();
}

void Experiments::Run() try {
  sandbox_.RestoreAfter([this] { RunAll(); });
  outcome_.replaying_ns = stream_.waited().count();
} catch (const RuinedContext& ruin) {
  running_->failure = ruin.failure();
  running_->failure_detail = ruin.what();
  running_->fatal = true;
  // The others have not had all their turns.
  std::erase_if(outcome_.variants, [](const VariantOutcome& other) { return !other.failure; });
  throw;
}

}  // namespace fpprobe::inject
