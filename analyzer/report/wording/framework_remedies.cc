#include "analyzer/report/wording/framework_remedies.h"

#include <array>

namespace fpprobe::analyzer {
namespace {

struct FrameworkAdvice {
  Remedy term;
  Framework framework;  // kPython is for any that has no row of its own.
  const char* text;
};

consteval auto AdviceByFramework() {
  using enum Remedy;
  using enum Framework;
  // clang-format off
  return std::to_array<FrameworkAdvice>({
    {kKeepSubnormals, kPyTorch, "if values this small matter, scale them up or use a wider type"},
    {kKeepSubnormals, kJax, "if values this small matter, scale them up or use a wider type: XLA flushes them"},
    {kKeepSubnormals, kCuPy, "if values this small matter, scale them up or use float64: CuPy's kernels flush them"},
    {kFloatData, kPyTorch, "if 7 significant digits will do in place of 16, use torch.float32: look for .double(), and for torch.from_numpy on a float64 array"},
    {kFloatData, kCuPy, "if 7 significant digits will do in place of 16, make the arrays with dtype=cupy.float32: the default is float64, and one float64 array or NumPy scalar makes the result float64"},
    {kFloatData, kJax, "if 7 significant digits will do in place of 16, use jnp.float32 arrays, or turn jax_enable_x64 off"},
    {kFloatData, kNumba, "if 7 significant digits will do in place of 16, make the arrays with dtype=np.float32, and write constants as np.float32(3.14)"},
    {kAllowTf32, kPyTorch, "allow TF32 with torch.set_float32_matmul_precision(\"high\"), and for convolutions torch.backends.cudnn.allow_tf32 = True; it rounds inputs to 10 bits of mantissa in place of 23"},
    {kAllowTf32, kCuPy, "allow TF32 with CUPY_TF32=1, which rounds inputs to 10 bits of mantissa in place of 23"},
    {kAllowTf32, kJax, "allow TF32: drop precision=\"highest\", and leave jax_default_matmul_precision unset; it rounds inputs to 10 bits of mantissa in place of 23"},
    {kOrAllowTf32, kPyTorch, "or allow TF32 with torch.set_float32_matmul_precision(\"high\"), which speeds up the products alone"},
    {kOrAllowTf32, kCuPy, "or allow TF32 with CUPY_TF32=1, which speeds up the products alone"},
    {kSixteenBitInputs, kPyTorch, "run it under torch.autocast(\"cuda\", torch.bfloat16), or convert the model with .to(torch.bfloat16); that keeps 7 bits of mantissa"},
    {kSixteenBitData, kPyTorch, "run it under torch.autocast(\"cuda\", torch.bfloat16), or convert the model with .to(torch.bfloat16), which keeps 7 bits of mantissa in place of 23"},
    {kSixteenBitData, kCuPy, "make the arrays with dtype=cupy.float16, which keeps 10 bits of mantissa in place of 23"},
    {kSixteenBitData, kJax, "make the arrays with dtype=jnp.bfloat16, which keeps 7 bits of mantissa in place of 23"},
    {kCallFusedAttention, kJax, "call jax.nn.dot_product_attention(implementation=\"cudnn\"), whose fused kernels never store the matrix of scores"},
    {kChannelsLast, kPyTorch, "convert the model and its inputs with .to(memory_format=torch.channels_last), the layout in which tensor cores convolve"},
    {kBalanceWork, kPyTorch, "a few items of this operator's input hold most of its work: look for an index that repeats very often, or for very uneven sizes"},
    {kAlignPointers, kPyTorch, "look for a slice that starts at an odd offset or has an odd row length, and make it contiguous or pad it"},
    {kCompareArguments, kPyTorch, "PyTorch and its libraries pick by data type, strides, sizes and version, and by torch.use_deterministic_algorithms and torch.backends.cudnn.benchmark: compare those at this line, and pad sizes to a multiple of 8"},
    {kUseGraph, kPyTorch, "capture the step in a CUDA graph with torch.cuda.graph and replay it, or use torch.compile(mode=\"reduce-overhead\")"},
    {kUseGraph, kCuPy, "capture the loop's body in a CUDA graph with stream.begin_capture() and end_capture(), and launch that"},
    {kUseGraph, kJax, "move the loop into jax.lax.scan or fori_loop, so that one call launches all of it"},
    {kFuseKernels, kPyTorch, "fuse the operators with torch.compile, or give each more work: one batched call in place of a Python loop"},
    {kFuseKernels, kCuPy, "fuse the operations with @cupy.fuse or a cupy.ElementwiseKernel, or give each more work: one call in place of a Python loop"},
    {kFuseKernels, kJax, "put the function under jax.jit, which fuses its operations; use jax.vmap in place of a Python loop"},
    {kFuseKernels, kPython, "fuse small kernels, or give each launch more work"},
    {kCallFusedOperator, kPyTorch, "call the fused operator or kernel that the faster build calls, or let torch.compile fuse these operators"},
    {kCallFusedOperator, kCuPy, "fuse the operations with @cupy.fuse or a cupy.ElementwiseKernel, which passes over the data once"},
    {kCallFusedOperator, kJax, "put the function under jax.jit, which fuses its operations"},
    {kDropKernels, kPython, "drop the added launches, or fuse them with their neighbours"},
    {kDropKernels, kPyTorch, "drop the added operators, or fuse them with torch.compile"},
    {kDropKernels, kCuPy, "drop the added operations, or fuse them with @cupy.fuse or a cupy.ElementwiseKernel"},
    {kDropKernels, kJax, "drop the added operations, or fuse them by putting the function under jax.jit"},
    {kWaitLess, kPyTorch, "wait once, after the loop or every hundred steps: drop torch.cuda.synchronize(), and copy with non_blocking=True from pinned memory"},
    {kWaitLess, kCuPy, "call synchronize() once, after the loop or every hundred steps"},
    {kWaitLess, kJax, "call block_until_ready() once, after the loop or every hundred steps"},
    {kWaitLess, kNumba, "call cuda.synchronize() once, after the loop or every hundred steps, and pass kernels device arrays: a NumPy array makes each launch wait"},
    {kKeepOnGpu, kPyTorch, "remove .item() from the loop: keep the value in a tensor, and read it once, after the loop or every hundred steps. float(x), print(x), 'if x', .tolist() and indexing by a mask wait too"},
    {kKeepOnGpu, kCuPy, "keep the value in a CuPy array, and read it once, after the loop or every hundred steps: float(x), .get(), .item() and 'if x' each wait for the GPU"},
    {kKeepOnGpu, kJax, "keep the value in a JAX array, and read it once, after the loop or every hundred steps: float(x), .item() and 'if x' each wait for the GPU"},
    {kKeepOnGpu, kNumba, "keep the value in a device array, and call copy_to_host once, after the loop or every hundred steps"},
    {kUseStreams, kPyTorch, "give independent work a torch.cuda.Stream of its own, and copy with non_blocking=True from pinned memory"},
    {kUseStreams, kPython, "give independent work streams of its own, and keep it out of the default stream, which waits for all others"},
    {kPinMemory, kPyTorch, "pin the host's tensors with .pin_memory() or DataLoader(pin_memory=True), and copy with non_blocking=True"},
    {kPinMemory, kCuPy, "make the host's arrays with cupyx.empty_pinned, and reuse them"},
    {kPinMemory, kNumba, "make the host's arrays with cuda.pinned_array, and reuse them"},
    {kCopyLess, kPyTorch, "keep the tensors on the GPU: make them with device=\"cuda\", and move .cpu(), .numpy() and .to() out of the loop"},
    {kCopyLess, kCuPy, "keep the arrays on the GPU: move cupy.asarray, cupy.asnumpy and .get() out of the loop"},
    {kCopyLess, kJax, "keep the arrays on the GPU: call jax.device_put once, and move np.asarray out of the loop"},
    {kCopyLess, kNumba, "pass kernels device arrays from cuda.to_device: a NumPy array is copied there and back at each launch"},
    {kGatherCopies, kPython, "gather them into one array and copy that, since each copy costs microseconds whatever its size"},
    {kSwapPointers, kPyTorch, "look for a needless .clone(), .contiguous() or .copy_(), and for zeros where empty would do"},
    {kSwapPointers, kPython, "swap arrays in place of copying them, and use empty arrays where a kernel fills them"},
    {kAllocateOnce, kPyTorch, "let the caching allocator keep its memory: drop torch.cuda.empty_cache() and PYTORCH_NO_CUDA_MEMORY_CACHING, and if sizes vary set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"},
    {kAllocateOnce, kCuPy, "leave CuPy's memory pool on, and don't call free_all_blocks() in the loop"},
    {kAllocateOnce, kNumba, "make device arrays once, outside the loop, and pass those to kernels"},
    {kBuildForGpu, kPython, "install builds of the framework and its extensions that have machine code for this GPU; otherwise keep the driver's cache on and large (CUDA_CACHE_MAXSIZE)"},
    {kProfileHost, kPython, "profile the Python code of both builds, with py-spy or cProfile"},
    {kKeepHostBranches, kPython, "profile the Python code of both builds, with py-spy or cProfile"},
  });
  // clang-format on
}

}  // namespace

const char* AdviceIn(Framework framework, Remedy remedy) {
  static constexpr auto kAdvice = AdviceByFramework();
  if (framework == Framework::kNone) return nullptr;
  const char* for_any = nullptr;
  for (const FrameworkAdvice& row : kAdvice) {
    if (row.term == remedy && row.framework == framework) return row.text;
    if (row.term == remedy && row.framework == Framework::kPython) for_any = row.text;
  }
  return for_any;
}

}  // namespace fpprobe::analyzer
