// A made-up program with made-up Python stacks. No interpreter or framework ever ran.
#pragma once

#include <absl/strings/str_split.h>

#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "tests/analyzer/made_up_program.h"

namespace fpprobe::analyzer {

struct MadeUpSite {
  // "FILE LINE FUNCTION", outermost first. "@" at the start of a file is the folder of packages.
  std::vector<std::string> stack;
  std::string operation;
  std::string backward_step;  // The stack is then the forward pass's.
  std::string range;
  std::vector<std::string> symbols;  // Of native frames, innermost first.
};

class MadeUpScript : public MadeUpProgram {
 public:
  // The launches and copies from now on have an origin with those samples.
  MadeUpScript& From(const std::vector<MadeUpSite>& samples) {
    std::vector<uint32_t> ids;
    ids.reserve(samples.size());
    for (const MadeUpSite& site : samples) ids.push_back(SiteId(site, "cudaLaunchKernel"));
    const auto [entry, is_new] = origins_.emplace(ids, origins_.size() + 1);
    for (size_t i = 0; is_new && i < ids.size(); ++i) {
      OriginSamples& packet = *AddPacket().mutable_origin_samples();
      packet.add_origin_id(entry->second);
      packet.add_site_id(ids[i]);
    }
    set_origin(entry->second);
    return *this;
  }

  MadeUpScript& Run(const MadeUpSite& site, const std::string& kernel, int64_t micros) {
    From({site}).Launch({.name = kernel, .ns = micros * kMicro});
    return *this;
  }

  MadeUpScript& ReadBack(const MadeUpSite& site) {
    From({site}).Copy(TRANSFER_KIND_DEVICE_TO_HOST, 4, 3 * kMicro);
    return *this;
  }

  // The call is sampled.
  MadeUpScript& WaitAt(const MadeUpSite& site) {
    const int64_t start_ns = now_ns();
    Wait("cudaDeviceSynchronize");
    const uint32_t id = SiteId(site, "cudaDeviceSynchronize");
    CallSamples& samples = *AddPacket().mutable_call_samples();
    samples.add_site_id(id);
    samples.add_time_delta_ns(now_ns() - 1);
    samples.add_weight_ns(now_ns() - start_ns);
    return *this;
  }

 private:
  uint32_t SiteId(const MadeUpSite& made_up, const std::string& function) {
    CallSite site;
    site.set_name_id(NameId(function));
    for (const std::string& text : made_up.stack | std::views::reverse) {
      const std::vector<std::string> words = absl::StrSplit(text, ' ');
      PythonFrame& frame =
          *(made_up.backward_step.empty() ? site.add_python_frame() : site.add_forward_frame());
      frame.set_file_name_id(NameId(words[0][0] == '@'
                                        ? "env/lib/python3.12/site-packages/" + words[0].substr(1)
                                        : words[0]));
      frame.set_line(std::stoul(words[1]));
      frame.set_function_name_id(NameId(words[2]));
    }
    for (const std::string& symbol : made_up.symbols)
      site.add_frame()->set_symbol_name_id(NameId(symbol));
    if (!made_up.operation.empty()) site.add_operator_name_id(NameId(made_up.operation));
    if (!made_up.backward_step.empty()) site.set_backward_name_id(NameId(made_up.backward_step));
    if (!made_up.range.empty()) site.add_range_name_id(NameId(made_up.range));
    const auto [entry, is_new] = sites_.emplace(site.SerializeAsString(), sites_.size() + 1);
    site.set_id(entry->second);
    if (is_new) *AddPacket().mutable_call_site() = site;
    return entry->second;
  }

  std::map<std::string, uint32_t> sites_;
  std::map<std::vector<uint32_t>, uint32_t> origins_;
};

// Twenty steps, and a wait.
inline MadeUpScript Stepping(const std::function<void(MadeUpScript&)>& step) {
  MadeUpScript script;
  for (int i = 0; i < 20; ++i) step(script);
  script.Wait();
  return script;
}

}  // namespace fpprobe::analyzer
