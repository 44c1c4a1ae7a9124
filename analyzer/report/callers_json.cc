#include "analyzer/report/callers_json.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "analyzer/report/caller_digest.h"

namespace fpprobe::analyzer {
namespace {

Json ViewOrNull(std::string_view text) { return TextOrNull(std::string(text)); }

Json CallStepJson(const CallStep& step) {
  return {{"file", ViewOrNull(step.file)},
          {"line", step.line != 0 ? Json(step.line) : Json()},
          {"function", ViewOrNull(step.function)}};
}

Json CallerJson(const Caller& caller) {
  const CallPath& path = *caller.path;
  const bool launches = caller.role == Caller::Role::kLine;
  return Merged(CallStepJson(caller.step),
                {{"operator", ViewOrNull(launches ? path.operation : "")},
                 {"backward", launches && path.is_backward},
                 {"range", ViewOrNull(path.range)}});
}

Json CallerRowJson(const Analysis& analysis, const CallerRow& row) {
  const auto outwards = row.caller.path->steps | std::views::reverse;
  const auto users = std::ranges::find_if(outwards, &CallStep::is_users);
  Json json = CallerJson(row.caller);
  json["user"] = users != outwards.end() ? CallStepJson(*users) : Json();
  const KernelSum sum = row.Sum(analysis);
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    json[kSideNames[side]] = row.launches[side] == 0
                                 ? Json()
                                 : Json{{"launches", Number(row.launches[side])},
                                        {"total_ns", Nanoseconds(sum.ns[side])}};
  }
  return json;
}

}  // namespace

Json CallersJson(std::span<const Caller> callers) {
  static constexpr std::array kRoles = {"line", "module", "user"};
  return ArrayOf(callers, [](const Caller& caller) {
    return Merged(CallerJson(caller), {{"role", kRoles[static_cast<size_t>(caller.role)]},
                                       {"partial", caller.is_partial}});
  });
}

Json KernelCallersJson(const Analysis& analysis, const KernelEntry& kernel) {
  return ArrayOf(CallersOfKernel(analysis, kernel),
                 [&](const CallerRow& row) { return CallerRowJson(analysis, row); });
}

Json CallerRowsJson(const Analysis& analysis) {
  return ArrayOf(CallerRows(analysis), [&](const CallerRow& row) {
    const std::optional<double> delta_ns = row.Sum(analysis).delta_ns;
    return Merged(CallerRowJson(analysis, row),
                  {{"module", row.module != nullptr ? ViewOrNull(row.module->function) : Json()},
                   {"delta_ns", Nanoseconds(delta_ns)},
                   {"significant", delta_ns ? Json(row.Changed()) : Json()}});
  });
}

}  // namespace fpprobe::analyzer
