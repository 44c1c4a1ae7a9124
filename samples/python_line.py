"""Two chemicals react and diffuse on a grid. With --unfused, the reaction takes three kernels."""

import sys

import cupy
import numpy

SIDE = 4096
STEPS = 100
SOURCE = r"""
#define CELL (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void diffuse(const float* from, float* to, int side, float rate) {
  const int i = CELL, last = side * side - 1;
  const float around = from[(i - 1) & last] + from[(i + 1) & last] + from[(i - side) & last] +
                       from[(i + side) & last];
  to[i] = from[i] + rate * (around - 4 * from[i]);
}

extern "C" __global__ void react(float* u, float* v, float feed, float kill) {
  const float made = u[CELL] * v[CELL] * v[CELL];
  u[CELL] += feed * (1 - u[CELL]) - made;
  v[CELL] += made - kill * v[CELL];
}

extern "C" __global__ void find_yield(const float* u, const float* v, float* made) {
  made[CELL] = u[CELL] * v[CELL] * v[CELL];
}

extern "C" __global__ void replenish(float* u, const float* made, float feed) {
  u[CELL] += feed * (1 - u[CELL]) - made[CELL];
}

extern "C" __global__ void drain(float* v, const float* made, float kill) {
  v[CELL] += made[CELL] - kill * v[CELL];
}
"""
KERNELS = cupy.RawModule(code=SOURCE)
SHAPE = (SIDE * SIDE // 256,), (256,)
FEED, KILL = numpy.float32(0.04), numpy.float32(0.1)


class Reactor:
    def __init__(self, fused: bool) -> None:
        noise = numpy.random.default_rng(0).random(SIDE * SIDE, dtype=numpy.float32)
        self.u = cupy.asarray(1 - noise / 2)
        self.v = cupy.asarray(noise / 4 + 0.1)
        self.spare = cupy.empty_like(self.u)
        self.fused = fused

    def diffuse(self, field: cupy.ndarray, rate: float) -> cupy.ndarray:
        arguments = (field, self.spare, numpy.int32(SIDE), numpy.float32(rate))
        KERNELS.get_function("diffuse")(*SHAPE, arguments)
        spread, self.spare = self.spare, field
        return spread

    def react(self) -> None:
        if self.fused:
            KERNELS.get_function("react")(*SHAPE, (self.u, self.v, FEED, KILL))
        else:
            self.react_in_passes()

    def react_in_passes(self) -> None:
        KERNELS.get_function("find_yield")(*SHAPE, (self.u, self.v, self.spare))
        KERNELS.get_function("replenish")(*SHAPE, (self.u, self.spare, FEED))
        KERNELS.get_function("drain")(*SHAPE, (self.v, self.spare, KILL))

    def step(self) -> None:
        self.u = self.diffuse(self.u, 0.2)
        self.v = self.diffuse(self.v, 0.1)
        self.react()


def main() -> None:
    reactor = Reactor(fused="--unfused" not in sys.argv)
    for _ in range(STEPS):
        reactor.step()
    print(f"mean concentration {reactor.v.get().mean():.5f}")


if __name__ == "__main__":
    main()
