#include "inject/replay/replayer.h"

#include <unistd.h>

#include <cerrno>
#include <limits>
#include <system_error>

#include "inject/host/guarded.h"
#include "inject/host/proc_files.h"
#include "inject/probe/library_kernels.h"
#include "inject/replay/experiments.h"
#include "ptx/effects.h"

namespace fpprobe::inject {
namespace {

std::optional<ReplayPlan> ReadPlan(const std::string& path) try {
  if (path.empty()) return std::nullopt;
  if (access(path.c_str(), R_OK) != 0) throw std::system_error(errno, std::generic_category());
  return DecodeReplayPlan(ReadStartOf(path.c_str(), std::numeric_limits<size_t>::max()));
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": can't read the plan of replays (" + error.what() + ")");
}

}  // namespace

Replayer::Replayer(Services& services, CallRouter& router)
    : services_(services),
      plan_(ReadPlan(services.settings.replay_plan)),
      filter_(services.settings.kernels),
      sources_(router),
      settings_(services.driver, router),
      standstill_(services, router) {}

void Replayer::BeforeLaunch(const LaunchCall& call, Kernel* kernel) {
  bool may_wait = true;
  RunGuarded(
      [&] {
        const RelaxedCapture relaxed(services_.driver);
        if (services_.driver.IsBeingCaptured(call.stream)) return;
        // The launch is about to load the kernel in any case.
        if (kernel == nullptr) kernel = services_.kernels.Resolve(call);
        if (kernel == nullptr) return;
        Known& known = Meet(*kernel);
        may_wait = known.may_wait;
        Consider(call, *kernel, known);
      },
      [&](const std::string& error) {
        services_.writer.Notice(error + "; a launch was not replayed");
      });
  standstill_.BeforeLaunch(call, may_wait);
}

// A thread that exits must not take the driver away from another one's replay.
void Replayer::Finish() {
  const std::lock_guard lock(replay_mutex_);
  finished_ = true;
}

Replayer::Known& Replayer::Meet(const Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  const auto [place, is_new] = known_.try_emplace(kernel.function_id);
  if (is_new) place->second.may_wait = MayWaitForOthers(kernel);
  return place->second;
}

// Needs `mutex_`.
Replayer::Namesakes& Replayer::NamesakesOf(const std::string& name) {
  if (const auto found = namesakes_.find(name); found != namesakes_.end()) return found->second;
  Namesakes namesakes = {ReplaySchedule(std::set<uint64_t>())};
  if (!plan_ && filter_.Matches(name)) {
    namesakes = {ReplaySchedule(std::nullopt), &default_plan_};
  } else if (plan_ && plan_->contains(name)) {
    namesakes = {ReplaySchedule(plan_->at(name).launches), &plan_->at(name)};
  }
  return namesakes_.emplace(name, std::move(namesakes)).first->second;
}

void Replayer::Consider(const LaunchCall& call, const Kernel& kernel, Known& known) {
  std::unique_lock lock(mutex_);
  const std::optional<uint64_t> number = NamesakesOf(kernel.name).schedule.Next();
  lock.unlock();
  if (!number) return;
  // The thread that has it is waiting for this one's call to end.
  const std::unique_lock replaying(replay_mutex_, std::try_to_lock);
  if (!replaying) return Postpone(kernel, "another thread's launch was being replayed");
  if (finished_ || known.ruled_out) return;
  try {
    if (!known.source) Vet(call, kernel, known);
    if (known.source) Replay(call, kernel, known, *number);
  } catch (const sass::FormatError& error) {
    Refuse(kernel, std::string("its PTX is unreadable: ") + error.what());
  } catch (const std::runtime_error& error) {
    Refuse(kernel, error.what());
  }
}

// Gives it a source, or rules it out.
void Replayer::Vet(const LaunchCall& call, const Kernel& kernel, Known& known) {
  const DriverApi& driver = services_.driver;
  known.ruled_out = true;
  const std::shared_ptr<const Module> module = kernel.module.lock();
  if (module == nullptr) throw ReplayRefusal("its machine code is unknown");
  if (module->cubin().HasDebugSections()) {
    throw ReplayRefusal("it was built with -G, and its variants would be optimised");
  }
  CUdevice device = 0;
  driver.cuCtxGetDevice(&device);
  std::optional<ptx::Kernel> source =
      sources_.Find(kernel, *module, *call.function, driver.ComputeCapability(device).value_or(0));
  module->Evict();
  if (!source) return Refuse(kernel, "it has no PTX for this GPU", /*lacks_ptx=*/true);
  if (const auto reason = ptx::WhyIrreversible(*source)) throw ReplayRefusal(*reason);
  if (known.may_wait) throw ReplayRefusal("it may wait for another kernel or for the host");
  known.source = std::move(source);
  known.ruled_out = false;
}

void Replayer::Replay(const LaunchCall& call, const Kernel& kernel, Known& known, uint64_t number) {
  if (call.cooperative) throw ReplayRefusal("it is a cooperative launch");
  if (!services_.driver.IsStreamOf(call.stream, call.context)) {
    throw ReplayRefusal("its stream is in another context");
  }
  const Standstill::Hold hold(standstill_);
  if (hold.obstacle() != nullptr) return Postpone(kernel, hold.obstacle());

  const uint64_t start_ns = NowNs();
  const std::shared_ptr<const Module> module = kernel.module.lock();
  std::unique_lock lock(mutex_);
  const Experiments::Subject subject = {
      .call = call,
      .kernel = kernel,
      .source = known.source.value(),
      .options_known = module != nullptr && !module->cubin().Tools().empty(),
      .plan = *NamesakesOf(kernel.name).plan,
      .most_variants = known.most_variants};
  lock.unlock();
  ReplayOutcome outcome = {
      .function_id = kernel.function_id, .launch_number = number, .shape = call.shape};
  {
    Experiments experiments(services_.driver, settings_, subject, outcome);
    try {
      experiments.Run();
    } catch (const RuinedContext& ruin) {
      // Before `experiments` gives anything back, which would wait for an endless kernel.
      EndProcess(kernel, outcome, ruin);
    }
  }
  if (outcome.untried_variants != 0) known.most_variants = outcome.variants.size();
  outcome.held_ns = NowNs() - start_ns;
  services_.functions.Write(kernel.function_id);
  services_.writer.Add(field::Packet::replay, EncodeReplay(outcome));
  services_.writer.Flush();
}

// The program would take the error for its own, or go on with results that are wrong.
void Replayer::EndProcess(const Kernel& kernel, const ReplayOutcome& outcome,
                          const RuinedContext& ruin) {
  RunGuarded(
      [&] {
        const bool edited = !outcome.original.fatal && !outcome.control.fatal;
        services_.functions.Write(kernel.function_id);
        services_.writer.Add(field::Packet::replay, EncodeReplay(outcome));
        services_.writer.Notice(
            std::string(edited ? "an edited" : "the unedited") + " form of " + kernel.name +
            " failed in a replay (" + ruin.what() +
            "). The GPU can't be used after that, so fpprobe ends the process. " +
            (edited ? "The failure is the experiment's, not the program's"
                    : "Run the program without fpprobe to see whether its own launch fails too"));
        services_.writer.Flush();
      },
      PrintLine);
  _exit(kRuinedContextStatus);
}

void Replayer::Postpone(const Kernel& kernel, const char* reason) {
  Refuse(kernel, reason);
  const std::lock_guard lock(mutex_);
  NamesakesOf(kernel.name).schedule.Postpone();
}

void Replayer::Refuse(const Kernel& kernel, const std::string& reason, bool lacks_ptx) {
  {
    const std::lock_guard lock(mutex_);
    if (!refusals_.emplace(kernel.function_id, reason).second) return;
  }
  using F = field::ReplayRefusal;
  Message<F> refusal;
  refusal.Number(F::function_id, kernel.function_id).Text(F::reason, reason);
  if (lacks_ptx) refusal.Number(F::lacks_ptx, true);
  services_.functions.Write(kernel.function_id);
  services_.writer.Add(field::Packet::replay_refusal, refusal);
}

}  // namespace fpprobe::inject
