# shellcheck shell=bash
# Sourced by the other scripts: finds the repository, the build folder, the toolkit and the GPU.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${FPPROBE_BUILD_DIR:-$root/build}")

say() { echo "==> $*"; }
have() { command -v "$1" >/dev/null; }
have_gpu() { [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]; }

gpu_samples() { basename -a "$root"/samples/traces/* | grep -vxE "host-only|python-line"; }

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

usage() {
  echo "usage: $*" >&2
  exit 2
}

# conda_forge create|install PREFIX PACKAGE...
conda_forge() {
  micromamba "$1" --yes --quiet --prefix "$2" --override-channels --channel conda-forge "${@:3}"
}

# conda_forge_into_tools PREFIX PACKAGE...
conda_forge_into_tools() {
  # scripts/setup makes .tools itself an environment, which micromamba does only to an empty folder.
  mkdir -p "$root/.tools/conda-meta" && touch "$root/.tools/conda-meta/history"
  rm -rf "$1"
  conda_forge create "$@"
}

if [[ -z ${CUDA_HOME:-} ]]; then
  CUDA_HOME=/usr/local/cuda
  if have nvcc; then CUDA_HOME=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")"); fi
fi
export CUDA_HOME
PATH=$PATH:$CUDA_HOME/bin:$root/.tools/bin

# configure_and_build [CMAKE_OPTION...] [-- TARGET...]
# A new build folder gets Ninja and unity builds, which take a fraction of the time from scratch.
# Each unit compiles the libraries' templates again, so the fewer the cores, the larger the units.
configure_and_build() {
  local options=() cores
  cores=$(nproc)
  [[ -f $build/CMakeCache.txt ]] || options+=(-GNinja -DCMAKE_UNITY_BUILD=ON
    "-DCMAKE_UNITY_BUILD_BATCH_SIZE=$((cores < 10 ? 80 / cores : 8))")
  while (($# > 0)) && [[ $1 != -- ]]; do
    options+=("$1")
    shift
  done
  if have nvcc; then options+=("-DCUDAToolkit_ROOT=$CUDA_HOME"); fi
  say "Building in $build"
  cmake -S "$root" -B "$build" --log-level=WARNING --no-warn-unused-cli "${options[@]}"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}" ${2:+--target "${@:2}"}
}
