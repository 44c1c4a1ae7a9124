// Clang's CUDA wrapper includes a header of this name, which CUDA 13 no longer has. This empty one
// lets clang-tidy read .cu files; nvcc never sees it.
