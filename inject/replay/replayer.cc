#include "inject/replay/replayer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <system_error>

#include "inject/host/guarded.h"
#include "inject/host/proc_files.h"
#include "inject/host/quiet_io.h"
#include "inject/probe/library_kernels.h"
#include "inject/probe/prober.h"
#include "inject/replay/experiments.h"
#include "inject/replay/probed_replay.h"
#include "inject/replay/ptx_packets.h"
#include "ptx/effects.h"

namespace fpprobe::inject {
namespace {

constexpr std::string_view kLacksPtx = "it has no PTX for this GPU";

std::optional<ReplayPlan> ReadPlan(const std::string& path) try {
  if (path.empty()) return std::nullopt;
  if (access(path.c_str(), R_OK) != 0) throw std::system_error(errno, std::generic_category());
  return DecodeReplayPlan(ReadStartOf(path.c_str(), std::numeric_limits<size_t>::max()));
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": can't read the plan of replays (" + error.what() + ")");
}

void TellProgress(const std::string& plan_path, const std::string& kernel) {
  const std::string line = kernel + "\n";
  const int file =
      open((plan_path + kReplayProgressSuffix).c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
  if (file < 0) return;
  WriteFully(file, line);
  close(file);
}

std::string Unreadable(const sass::FormatError& error) {
  return std::string("its PTX is unreadable: ") + error.what();
}

}  // namespace

Replayer::Replayer(Services& services, CallRouter& router)
    : services_(services),
      plan_(ReadPlan(services.settings.mode == Mode::kReplay ? services.settings.replay_plan : "")),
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
  const Settings& settings = services_.settings;
  const ReplaySchedule never{std::set<uint64_t>()};
  Namesakes namesakes = {{never, never}, &default_plan_};
  auto& [probes, edits] = namesakes.schedules;
  if (plan_ && plan_->contains(name)) {
    namesakes.plan = &plan_->at(name);
    probes = ReplaySchedule(namesakes.plan->probed_launches);
    edits = ReplaySchedule(namesakes.plan->launches);
  } else if (!plan_ && filter_.Matches(name) && settings.mode == Mode::kCount) {
    probes = ReplaySchedule::OfEveryLaunch();
  } else if (!plan_ && filter_.Matches(name)) {
    edits = ReplaySchedule(std::nullopt);
    if (settings.counter == Counter::kPtx || !AllGpusHaveTwins(services_.driver)) probes = edits;
  }
  return namesakes_.emplace(name, std::move(namesakes)).first->second;
}

void Replayer::Consider(const LaunchCall& call, const Kernel& kernel, Known& known) {
  for (const Purpose purpose : {kProbes, kEdits}) {
    std::unique_lock lock(mutex_);
    const std::optional<uint64_t> number = NamesakesOf(kernel.name).schedules[purpose].Next();
    lock.unlock();
    if (!number) continue;
    const Turn turn = {call, kernel, purpose, *number};
    try {
      Take(turn, known);
    } catch (const std::runtime_error& error) {
      Refuse(turn, error.what());
    }
  }
}

void Replayer::Take(const Turn& turn, Known& known) {
  // The thread that has it is waiting for this one's call to end.
  const std::unique_lock replaying(replay_mutex_, std::try_to_lock);
  if (!replaying) return Postpone(turn, "another thread's launch was being replayed");
  if (finished_) return;
  if (!std::exchange(known.vetted, true)) Vet(turn, known);
  if (const std::string& objection = known.objections[turn.purpose]; !objection.empty()) {
    return Refuse(turn, objection);
  }
  if (turn.call.cooperative) return Refuse(turn, "it is a cooperative launch");
  if (!services_.driver.IsStreamOf(turn.call.stream, turn.call.context)) {
    return Refuse(turn, "its stream is in another context");
  }
  if (plan_) TellProgress(services_.settings.replay_plan, turn.kernel.name);
  const Standstill::Hold hold(standstill_);
  if (hold.obstacle() != nullptr) return Postpone(turn, hold.obstacle());
  try {
    turn.purpose == kProbes ? Probe(turn, known) : Experiment(turn, known);
  } catch (const sass::FormatError& error) {
    Refuse(turn, Unreadable(error));
  }
}

// Gives it a source, or objections.
void Replayer::Vet(const Turn& turn, Known& known) try {
  const DriverApi& driver = services_.driver;
  const std::shared_ptr<const Module> module = turn.kernel.module.lock();
  if (module == nullptr) throw ReplayRefusal("its machine code is unknown");
  if (module->cubin().HasDebugSections()) {
    known.objections[kEdits] = "it was built with -G, and its variants would be optimised";
  }
  CUdevice device = 0;
  driver.cuCtxGetDevice(&device);
  std::optional<ptx::Kernel> source = sources_.Find(turn.kernel, *module, *turn.call.function,
                                                    driver.ComputeCapability(device).value_or(0));
  module->Evict();
  if (!source) throw ReplayRefusal(std::string(kLacksPtx));
  if (const auto reason = ptx::WhyIrreversible(*source)) throw ReplayRefusal(*reason);
  if (known.may_wait) throw ReplayRefusal("it may wait for another kernel or for the host");
  known.objections[kProbes] = ptx::WhyNotProbed(*source).value_or("");
  known.source = std::move(source);
} catch (const sass::FormatError& error) {
  known.objections.fill(Unreadable(error));
} catch (const std::exception& error) {
  for (std::string& objection : known.objections) {
    if (objection.empty()) objection = error.what();
  }
}

void Replayer::Probe(const Turn& turn, Known& known) {
  const uint32_t id = turn.kernel.function_id;
  ProbedReplay replay(services_.driver, settings_, turn.call, turn.kernel, known.source.value());
  std::vector<uint64_t> counters;
  try {
    counters = replay.Run();
  } catch (const RuinedContext& ruin) {
    EndProcess(
        turn,
        {.function_id = id,
         .launch_number = turn.number,
         .shape = turn.call.shape,
         .control = {.failure = ruin.failure(), .failure_detail = ruin.what(), .fatal = true}},
        ruin);
  }
  services_.functions.Write(id);
  if (!std::exchange(known.has_written_operations, true)) {
    services_.writer.Add(field::Packet::ptx_operations, EncodePtxOperations(id, replay.map()));
  }
  services_.writer.Add(field::Packet::ptx_counts,
                       EncodePtxCounts(id, turn.number, turn.call.shape, replay.map(), counters));
  services_.writer.Flush();
}

void Replayer::Experiment(const Turn& turn, Known& known) {
  const Kernel& kernel = turn.kernel;
  const uint64_t start_ns = NowNs();
  const std::shared_ptr<const Module> module = kernel.module.lock();
  std::unique_lock lock(mutex_);
  const Experiments::Subject subject = {
      .call = turn.call,
      .kernel = kernel,
      .source = known.source.value(),
      .options_known = module != nullptr && !module->cubin().Tools().empty(),
      .plan = *NamesakesOf(kernel.name).plan,
      .most_variants = known.most_variants};
  lock.unlock();
  ReplayOutcome outcome = {
      .function_id = kernel.function_id, .launch_number = turn.number, .shape = turn.call.shape};
  {
    Experiments experiments(services_.driver, settings_, subject, outcome);
    try {
      experiments.Run();
    } catch (const RuinedContext& ruin) {
      // Before `experiments` gives anything back, which would wait for an endless kernel.
      EndProcess(turn, outcome, ruin);
    }
  }
  if (outcome.untried_variants != 0) known.most_variants = outcome.variants.size();
  outcome.held_ns = NowNs() - start_ns;
  services_.functions.Write(kernel.function_id);
  services_.writer.Add(field::Packet::replay, EncodeReplay(outcome));
  services_.writer.Flush();
}

// The program would take the error for its own, or go on with results that are wrong.
void Replayer::EndProcess(const Turn& turn, const ReplayOutcome& outcome,
                          const RuinedContext& ruin) {
  const Kernel& kernel = turn.kernel;
  RunGuarded(
      [&] {
        const bool edited = !outcome.original.fatal && !outcome.control.fatal;
        services_.functions.Write(kernel.function_id);
        if (services_.settings.mode == Mode::kReplay) {
          services_.writer.Add(field::Packet::replay, EncodeReplay(outcome));
        }
        services_.writer.Notice(
            std::string(turn.purpose == kProbes ? "the probed"
                        : edited                ? "an edited"
                                                : "the unedited") +
            " form of " + kernel.name + " failed in a replay (" + ruin.what() +
            "). The GPU can't be used after that, so fpprobe ends the process. " +
            (edited ? "The failure is the experiment's, not the program's"
                    : "Run the program without fpprobe to see whether its own launch fails too"));
        services_.writer.Flush();
      },
      PrintLine);
  _exit(kRuinedContextStatus);
}

void Replayer::Postpone(const Turn& turn, const char* reason) {
  Refuse(turn, reason);
  const std::lock_guard lock(mutex_);
  NamesakesOf(turn.kernel.name).schedules[turn.purpose].Postpone();
}

void Replayer::Refuse(const Turn& turn, const std::string& reason) {
  const uint32_t id = turn.kernel.function_id;
  {
    const std::lock_guard lock(mutex_);
    if (!refusals_.emplace(id, turn.purpose, reason).second) return;
  }
  services_.functions.Write(id);
  if (turn.purpose == kProbes) {
    using F = field::ProbeRefusal;
    return services_.writer.Add(field::Packet::probe_refusal,
                                Message<F>().Number(F::function_id, id).Text(F::reason, reason));
  }
  using F = field::ReplayRefusal;
  Message<F> refusal;
  refusal.Number(F::function_id, id).Text(F::reason, reason);
  if (reason == kLacksPtx) refusal.Number(F::lacks_ptx, true);
  services_.writer.Add(field::Packet::replay_refusal, refusal);
}

}  // namespace fpprobe::inject
