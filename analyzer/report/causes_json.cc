#include "analyzer/report/causes_json.h"

#include <array>
#include <variant>

#include "analyzer/report/callers_json.h"
#include "analyzer/report/experiments_json.h"
#include "analyzer/report/wording/account.h"
#include "analyzer/report/wording/facts.h"

namespace fpprobe::analyzer {
namespace {

Json ValueJson(const std::optional<Value>& value) {
  const auto to_json = []<typename T>(const T& known) -> Json {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return nullptr;
    } else if constexpr (std::is_same_v<T, double>) {
      return Number(known);
    } else {
      return known;
    }
  };
  return value ? std::visit(to_json, *value) : Json();
}

Json FactJson(const Fact& fact) {
  return {{"metric", IdOf(fact.metric)},    {"subject", TextOrNull(fact.subject)},
          {"a", ValueJson(fact.values[0])}, {"b", ValueJson(fact.values[1])},
          {"unit", UnitOf(fact)},           {"basis", NameOf(fact.grounds)}};
}

template <typename Item>
Json AccountJson(const Analysis& analysis, const Item& item) {
  const Account account = AccountOf(analysis, item);
  return {{"title", account.title},
          {"evidence", account.evidence},
          {"facts", ArrayOf(item.diagnosis.facts, FactJson)},
          {"source", ArrayOf(account.source, LineJson)},
          {"callers", CallersJson(item.diagnosis.callers)},
          {"advice", account.advice}};
}

}  // namespace

Json LineJson(const SourceLine& line) {
  if (!line.known()) return {{"file", nullptr}, {"line", nullptr}};
  return {{"file", line.file}, {"line", line.line}};
}

Json CausesJson(const Analysis& analysis) {
  static constexpr std::array kConfidences = {"low", "medium", "high"};
  return ArrayOf(analysis.explanation.causes, [&](const Attribution& cause) {
    return Merged({{"id", NameOf(cause.id)},
                   {"kernel", OrNull(cause.kernel)},
                   {"delta_ns", Nanoseconds(cause.delta_ns)},
                   {"confidence", kConfidences[static_cast<size_t>(cause.confidence)]},
                   {"tested", cause.is_tested},
                   {"experiment", CauseTestJson(cause)}},
                  AccountJson(analysis, cause));
  });
}

Json FindingsJson(const Analysis& analysis) {
  return ArrayOf(analysis.findings, [&](const Finding& finding) {
    return Merged({{"id", NameOf(finding.id)},
                   {"side", finding.side},
                   {"kernel", OrNull(finding.kernel)},
                   {"estimated_gain_ns", Nanoseconds(finding.estimated_gain_ns)}},
                  AccountJson(analysis, finding));
  });
}

Json ClaimsJson(const Analysis& analysis) {
  return ArrayOf(analysis.explanation.rulings, [](const Ruling& ruling) -> Json {
    return {{"id", NameOf(ruling.id)},
            {"kernel", OrNull(ruling.kernel)},
            {"own_price_ns", Nanoseconds(ruling.own_price_ns)},
            {"price_ns", Nanoseconds(ruling.price_ns)},
            {"given_ns", Nanoseconds(ruling.given_ns)},
            {"effect_of", ruling.root ? Json(NameOf(*ruling.root)) : Json()}};
  });
}

Json DifferencesJson(const Analysis& analysis) {
  return ArrayOf(analysis.explanation.differences, [](const KernelDifference& difference) {
    return Merged({{"kernel", difference.kernel}}, FactJson(difference.fact));
  });
}

}  // namespace fpprobe::analyzer
