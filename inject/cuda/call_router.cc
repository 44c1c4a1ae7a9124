#include "inject/cuda/call_router.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "inject/host/guarded.h"

namespace fpprobe::inject {
namespace {

thread_local bool making_own_calls = false;

CallRouter::NameTest IsOneOf(std::initializer_list<std::string_view> names) {
  return [list = std::vector(names)](std::string_view name) {
    return std::ranges::find(list, name) != list.end();
  };
}

// A client needs no subscription to take activity records, and CUPTI can't be asked whether it has
// one. But it refuses one kind of kernel record while the other is on. Once asked, it keeps
// another copy of most code that the program loads.
bool AnotherClientTracesKernels(const CuptiApi& cupti) {
  const CUptiResult result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
  if (result == CUPTI_SUCCESS)
    FPPROBE_CUPTI_CALL(cupti, cuptiActivityDisable, CUPTI_ACTIVITY_KIND_KERNEL);
  return result == CUPTI_ERROR_NOT_COMPATIBLE;
}

}  // namespace

bool CallRouter::OwnCalls::InProgress() { return making_own_calls; }

CallRouter::OwnCalls::OwnCalls() : outer_(std::exchange(making_own_calls, true)) {}

CallRouter::OwnCalls::~OwnCalls() { making_own_calls = outer_; }

CallRouter::CallRouter(const CuptiApi& cupti, FailureHandler on_failure)
    : cupti_(cupti), on_failure_(std::move(on_failure)) {
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    driver_names_[id] = cupti_.FunctionName(CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  // Most ids have no name, but without this one's nothing would be routed.
  const char* name = nullptr;
  FPPROBE_CUPTI_CALL(cupti_, cuptiGetCallbackName, CUPTI_CB_DOMAIN_DRIVER_API,
                     CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &name);
}

void CallRouter::Add(HandlerTable& table, const NameTest& wanted, const CallHandler& handler) {
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    if (!driver_names_[id].empty() && wanted(driver_names_[id])) {
      table[id].push_back(handler);
    }
  }
}

void CallRouter::OnEnter(std::initializer_list<std::string_view> names,
                         const CallHandler& handler) {
  Add(on_enter_, IsOneOf(names), handler);
}

void CallRouter::OnExit(std::initializer_list<std::string_view> names, const CallHandler& handler) {
  Add(on_exit_, IsOneOf(names), handler);
}

void CallRouter::OnEnterIf(const NameTest& wanted, const CallHandler& handler) {
  Add(on_enter_, wanted, handler);
}

void CallRouter::OnExitIf(const NameTest& wanted, const CallHandler& handler) {
  Add(on_exit_, wanted, handler);
}

void CallRouter::OnResource(CUpti_CallbackIdResource id, const ResourceHandler& handler) {
  on_resource_.emplace(id, handler);
}

void CallRouter::AroundCalls(const NameTest& wanted, const AnyCallHandler& handler) {
  around_ = handler;
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    const std::string_view runtime_name = cupti_.FunctionName(CUPTI_CB_DOMAIN_RUNTIME_API, id);
    around_runtime_[id] = !runtime_name.empty() && wanted(runtime_name);
    around_driver_[id] = !driver_names_[id].empty() && wanted(driver_names_[id]);
  }
}

void CallRouter::Unsubscribe() { FPPROBE_CUPTI_CALL(cupti_, cuptiUnsubscribe, subscriber_); }

void CallRouter::Subscribe() {
  subscriber_ = cupti_.Subscribe(Receive, this);
  if (!cupti_.WasUnused() && AnotherClientTracesKernels(cupti_)) {
    Unsubscribe();
    throw std::runtime_error("the program's own profiler is using CUPTI in this process already");
  }
  const auto enable = [&](CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    const CUptiResult result = cupti_.cuptiEnableCallback(1, subscriber_, domain, id);
    // Every driver has these.
    if (domain == CUPTI_CB_DOMAIN_RESOURCE || id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
      cupti_.Check(result, "cuptiEnableCallback");
    }
    cupti_.CheckEnabled(result, "cuptiEnableCallback");
  };
  for (const auto& [id, handler] : on_resource_) enable(CUPTI_CB_DOMAIN_RESOURCE, id);
  for (CUpti_CallbackId id = 1; id < kCallbackIdLimit; ++id) {
    if (!on_enter_[id].empty() || !on_exit_[id].empty() || around_driver_[id]) {
      enable(CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
    if (around_runtime_[id]) enable(CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
}

void CallRouter::Receive(void* router, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void* data) {
  static_cast<const CallRouter*>(router)->Route(domain, id, data);
}

void CallRouter::Route(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) const {
  if (muted_.load(std::memory_order_relaxed)) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const OwnCalls own;
    for (auto [found, end] = on_resource_.equal_range(id); found != end; ++found) {
      const ResourceHandler& handler = found->second;
      RunGuarded([&] { handler(*static_cast<const CUpti_ResourceData*>(data)); }, on_failure_);
    }
    return;
  }
  const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
  if ((!driver && domain != CUPTI_CB_DOMAIN_RUNTIME_API) || id >= kCallbackIdLimit ||
      making_own_calls) {
    return;
  }
  const OwnCalls own;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (driver) {
    for (const CallHandler& handler :
         (call.callbackSite == CUPTI_API_ENTER ? on_enter_ : on_exit_)[id]) {
      RunGuarded([&] { handler(id, call); }, on_failure_);
    }
  }
  if ((driver ? around_driver_ : around_runtime_)[id]) {
    RunGuarded([&] { around_(domain, id, call); }, on_failure_);
  }
}

}  // namespace fpprobe::inject
