"""What the GPU tests and the benchmarks use to build, record and analyze CUDA programs."""
