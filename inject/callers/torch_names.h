// The names by which PyTorch's users know its operators and the steps of its backward pass, from
// the mangled names of its C++.
#pragma once

#include <string>
#include <string_view>

namespace fpprobe::inject {

// "aten::mul" for at::_ops::mul_Tensor::call. Empty for a symbol that is no operator's.
std::string OperatorOfSymbol(std::string_view symbol);

// "MulBackward0" for the type torch::autograd::generated::MulBackward0.
std::string BackwardStepOfType(std::string_view type);

// Whether that operator is the one for which autograd makes that step.
bool IsBackwardOf(std::string_view step, std::string_view operator_name);

}  // namespace fpprobe::inject
