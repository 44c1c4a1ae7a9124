#include "inject/record/launch_log.h"

#include <utility>

namespace fpprobe::inject {

uint32_t LaunchLog::Intern(const LaunchConfig& config) {
  if (const auto found = config_ids_.find(config); found != config_ids_.end()) return found->second;
  // A program whose shapes never repeat must not make memory grow. Forgetting only costs a
  // second id for the same configuration.
  constexpr size_t kMostRemembered = 100'000;
  if (config_ids_.size() >= kMostRemembered) config_ids_.clear();

  if (config.in_graph && !config.probed) unprobed_in_graphs_.insert(config.function_id);
  functions_.Write(config.function_id);
  using F = field::LaunchConfig;
  Message<F> message;
  message.Number(F::id, ++last_config_id_)
      .Number(F::function_id, config.function_id)
      .Number(F::device_id, config.device_id)
      .Packed(F::grid, config.grid)
      .Packed(F::block, config.block)
      .Number(F::static_shared_bytes, config.static_shared_bytes)
      .Number(F::dynamic_shared_bytes, config.dynamic_shared_bytes)
      .Number(F::carveout_percent, config.carveout_percent)
      .Number(F::launched_registers, config.launched_registers)
      .Number(F::sm_count, config.sm_count)
      .Number(F::in_graph, config.in_graph)
      .Number(F::cooperative, config.cooperative)
      .Number(F::probed, config.probed);
  if (config.sampling_twin) message.Number(F::sampling_twin, true);
  if (config.cluster[0] != 0) message.Packed(F::cluster, config.cluster);
  writer_.Add(field::Packet::launch_config, message);
  return config_ids_[config] = last_config_id_;
}

uint32_t LaunchLog::Add(const LaunchConfig& config, const Execution& execution) {
  const std::lock_guard lock(mutex_);
  const uint32_t config_id = Intern(config);
  batch_.config_ids.Add(config_id);
  batch_.starts.AddDelta(execution.start_ns);
  batch_.durations.Add(execution.DurationNs());
  batch_.streams.Add(execution.stream);
  batch_.correlations.AddDelta(execution.correlation);
  batch_.origins.Add(origins_.Of(execution.correlation, execution.graph_node));
  ++totals_.launches;
  if (config.in_graph) ++totals_.in_graphs;
  if (config.probed) ++totals_.probed;
  if (config.sampling_twin) {
    feedback_.NoteTwin({execution.correlation, config.function_id, execution.DurationNs()});
  } else if (!config.probed && execution.Timed()) {
    feedback_.NoteKernel(config.function_id, {config.grid, config.block}, execution.DurationNs());
  }
  return config_id;
}

void LaunchLog::AddUntraced(uint32_t config_id, uint64_t call_end_ns, uint32_t stream,
                            uint32_t correlation) {
  const std::lock_guard lock(mutex_);
  untraced_.config_ids.Add(config_id);
  untraced_.call_ends.AddDelta(call_end_ns);
  untraced_.streams.Add(stream);
  untraced_.correlations.AddDelta(correlation);
  untraced_.origins.Add(origins_.Of(correlation));
  ++totals_.launches;
  ++totals_.untraced;
}

void LaunchLog::Flush() {
  const std::lock_guard lock(mutex_);
  if (!untraced_.config_ids.bytes().empty()) {
    using U = field::UntracedLaunches;
    writer_.Add(field::Packet::untraced_launches,
                Message<U>()
                    .Packed(U::config_id, untraced_.config_ids)
                    .Packed(U::call_end_delta_ns, untraced_.call_ends)
                    .Packed(U::stream, untraced_.streams)
                    .Packed(U::correlation_delta, untraced_.correlations)
                    .Packed(U::origin_id, untraced_.origins));
    untraced_ = {};
  }
  if (batch_.config_ids.bytes().empty()) return;
  using F = field::Launches;
  writer_.Add(field::Packet::launches, Message<F>()
                                           .Packed(F::config_id, batch_.config_ids)
                                           .Packed(F::start_delta_ns, batch_.starts)
                                           .Packed(F::duration_ns, batch_.durations)
                                           .Packed(F::stream, batch_.streams)
                                           .Packed(F::correlation_delta, batch_.correlations)
                                           .Packed(F::origin_id, batch_.origins));
  batch_ = {};
}

std::set<uint32_t> LaunchLog::TakeUnprobedInGraphs() {
  const std::lock_guard lock(mutex_);
  return std::exchange(unprobed_in_graphs_, {});
}

LaunchLog::Totals LaunchLog::totals() {
  const std::lock_guard lock(mutex_);
  return totals_;
}

}  // namespace fpprobe::inject
