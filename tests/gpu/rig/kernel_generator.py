"""Writes CUDA programs of random, race-free kernels. The same seed gives the same program.

A thread's state is two integers `u` and `v`, a float `f` and a double `d`, which all reach its
output. Barriers and warp-wide exchanges stand only where every thread of the block arrives, and
atomics are commutative with their results unused, so the output is deterministic.
"""

import random
import re

# In a statement, {k} is a fresh odd constant, {s} a shift, and {x} an expression that the compiler
# cannot predict. Partial warps are the rule: `lanes` and `members` describe this thread's warp.
INTEGER = [
    "u = u * {k} + v;",
    "v ^= __funnelshift_l(u, v, {s}) + {k};",
    "u += v / (u % 1021u + 1u);",
    "v += __popc(u) + __clz(v) + __brev(u);",
    "u ^= __umulhi(v, {k}) + __byte_perm(u, v, 0x2541);",
    "v += static_cast<unsigned>((static_cast<uint64_t>(u) << 21 | v) % (u | 1ull << 33));",
    "u = u < v ? u + {k} : min(u, v ^ {k});",
]
FLOAT = [
    "f = f * 0.75f + FloatFrom({x});",
    "f = FloatFrom({x}) / f;",
    "f = sqrtf(fabsf(f)) - FloatFrom({x});",
    "f = sinf(f) + __expf(FloatFrom({x}));",
    "f = rsqrtf(f * f + 1e-39f) * 1e-38f;",
    "f = fminf(f, logf(fabsf(FloatFrom({x}))));",
    "f = __fdividef(f, FloatFrom({x})) + __saturatef(f);",
    "u += __float2int_rn(f * 100.0f); f = static_cast<float>(v % 1000u) * 1e-41f;",
    "f = __half2float(__hfma(__float2half(f), __float2half(0.5f), __uint2half_rn(u % 9u)));",
    "v += f > FloatFrom({x}) ? {k} : __float_as_uint(floorf(f));",
]
DOUBLE = [
    "d = d * 0.5 + f;",
    "d = DoubleFrom({x}) / d;",
    "d = sqrt(fabs(d)) * DoubleFrom({x});",
    "d = fmax(d, DoubleFrom({x})) * 1e-160;",
    "f = static_cast<float>(d) * 0.5f; d += u % 5u;",
    "d = exp(-fabs(d)); v += __double2loint(d);",
]
CALLS = [
    "u = Scramble(u, v);",
    "v = ScrambleTwice(u, v);",
    "u += ScrambleTwice(v, u % 5u);",
    "d = Blend(f, d);",
    "v += ReadThrough(u % 2u ? inputs : device_table, {x} % kTableSize);",
]
VARIABLES = [
    "u += constant_table[{x} % kTableSize];",
    "v ^= constant_table[{s}];",
    "u += device_table[{x} % kTableSize];",
    "v += table_pointer[{x} % kTableSize];",
    "u ^= __ldg(inputs + {x} % kTableSize);",
    "v += table_pointer == device_table;",
    "{ const uint4 w = reinterpret_cast<const uint4*>(inputs)[{x} % 64u]; u += w.x ^ w.w; }",
    """{ unsigned stack[12]; for (int n = 0; n < 12; ++n) stack[n] = u * n + v;
         stack[v % 12u] = {k}; u += ReadThrough(stack, {x} % 12u); }""",
]
ATOMICS = [
    "atomicAdd(tallies + {x} % 64u, u);",
    "atomicMax(tallies + 64 + {x} % 64u, v);",
    "atomicAdd(reinterpret_cast<unsigned long long*>(tallies + 128) + {x} % 16u, 1ull * u * v);",
    "atomicAdd(reinterpret_cast<float*>(tallies + 160) + {x} % 32u, static_cast<float>(u % 4u));",
    "atomicXor(device_tallies + {x} % kTableSize, v);",
    """{ unsigned* word = tallies + 192 + {x} % 64u; unsigned seen = 0, expected;
         do { expected = seen; seen = atomicCAS(word, expected, expected + v); }
         while (seen != expected); }""",
]
BARRIERS = [
    """{ __shared__ unsigned tile[kTableSize]; tile[thread] = u; __syncthreads();
         v += tile[{x} % threads]; __syncthreads(); }""",
    """dynamic_tile[thread] = v; __syncthreads();
       u ^= ReadThrough(dynamic_tile, threads - 1 - thread); __syncthreads();""",
    """{ __shared__ unsigned total; if (thread == 0) total = 0; __syncthreads();
         atomicAdd(&total, u); __syncthreads(); v ^= total; __syncthreads(); }""",
    "u += __syncthreads_count(v & 4u);",
    "v += __syncthreads_or(u % 64u == 0) != 0;",
]
SHUFFLES = [
    "u += __shfl_sync(members, v, {x} % lanes);",
    "f += __shfl_up_sync(members, f, 1);",
    "d -= __shfl_sync(members, d, lanes - 1);",
    "v ^= __ballot_sync(members, u & 2u) & members;",
    "u += __match_any_sync(members, v % 4u);",
    "__syncwarp(members); v += __any_sync(members, f > 1.0f) != 0;",
]
# Keeps more values alive than a capped build has registers.
PRESSURE = """{ unsigned live[40];
  _Pragma("unroll") for (int n = 0; n < 40; ++n) live[n] = inputs[(u + n) % kTableSize];
  _Pragma("unroll 1") for (unsigned pass = v % 3u; pass < 3u; ++pass) {
    _Pragma("unroll") for (int n = 0; n < 40; ++n) live[n] = live[n] * {k} + live[(n + 7) % 40];
  }
  _Pragma("unroll") for (int n = 0; n < 40; ++n) u ^= live[n]; }"""
MANAGED = "atomicAdd(managed_tallies + {x} % kTableSize, u);"
# To a depth that the whole block shares: after a recursion that diverges, ptxas's own code gives
# results that vary from run to run.
RECURSION = "u += Recurse(v, blockIdx.x % 5u);"
INDIRECT_CALL = """{ unsigned (*volatile callee)(unsigned, unsigned) =
  u % 2u ? Scramble : ScrambleTwice; v += callee(u, v); }"""

BLOCKS = [(1, 1), (7, 1), (32, 1), (33, 1), (16, 3), (64, 1), (10, 10), (128, 1), (200, 1), (32, 8)]
MAX_DEPTH = 2

KERNEL = """
extern "C" __global__ void {name}(const unsigned* inputs, unsigned* outputs, unsigned* tallies) {{
  const unsigned threads = blockDim.x * blockDim.y;
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  const unsigned index = blockIdx.x * threads + thread;
  [[maybe_unused]] const unsigned lanes = min(32u, threads - thread / 32 * 32);
  [[maybe_unused]] const unsigned members = 0xffffffffu >> (32 - lanes);
  unsigned* out = outputs + index * kOutputsPerThread;
  unsigned u = inputs[index % kTableSize] + out[0];
  unsigned v = inputs[(index * 7 + 3) % kTableSize];
  float f = FloatFrom(v);
  double d = DoubleFrom(u);
{body}
  out[0] = u;
  out[1] += v;
  out[2] = out[2] * 3 + __float_as_uint(f);
  out[3] = out[3] * 3 + __double2hiint(d);
  out[4] = out[4] * 3 + __double2loint(d);
}}
"""


class BodyWriter:
    """Writes one kernel's statements, from a few families that are chosen for that kernel."""

    def __init__(self, generator: random.Random) -> None:
        self._random = generator
        families = generator.sample([FLOAT, FLOAT, DOUBLE, CALLS, VARIABLES, ATOMICS], 3)
        self._anywhere = [INTEGER, *families]
        self._convergent = generator.sample([BARRIERS, SHUFFLES], generator.randrange(3))

    def body(self, extras: list[str]) -> str:
        statements = [self._statement(0, True) for _ in range(self._random.randint(4, 7))]
        if self._random.random() < 0.2:
            extras = [*extras, PRESSURE]
        for extra in extras:
            statements.insert(self._random.randrange(len(statements)), self._fill(extra))
        if self._random.random() < 0.25:
            statements += ["if (u % 5u == 0) return;", self._statement(1, False)]
        return "\n".join(statements)

    def _statement(self, depth: int, convergent: bool) -> str:
        """`convergent` says that every thread of the block gets here, equally often."""
        if depth < MAX_DEPTH and self._random.random() < 0.4:
            shapes = [self._branch, self._uniform_loop, self._divergent_loop, self._switch]
            return self._random.choice(shapes)(depth + 1, convergent)
        family = self._random.choice(self._anywhere + (self._convergent if convergent else []))
        return self._fill(self._random.choice(family))

    def _block(self, depth: int, convergent: bool) -> str:
        count = self._random.randint(1, 2)
        return "{\n" + "\n".join(self._statement(depth, convergent) for _ in range(count)) + "\n}"

    def _branch(self, depth: int, convergent: bool) -> str:
        uniform = self._random.random() < 0.3
        condition = "blockIdx.x % 2u" if uniform else self._random.choice(["u & 8u", "f < 0.5f"])
        sides = [self._block(depth, convergent and uniform) for _ in range(2)]
        return f"if ({condition}) {sides[0]} else {sides[1]}"

    def _uniform_loop(self, depth: int, convergent: bool) -> str:
        header = f"for (unsigned i{depth} = inputs[0] % 3u; i{depth} < 4u; ++i{depth})"
        return f'_Pragma("unroll 2") {header} {self._block(depth, convergent)}'

    def _divergent_loop(self, depth: int, _: bool) -> str:
        header = f"for (unsigned i{depth} = v % 6u; i{depth} > 0; --i{depth})"
        leave = self._random.choice(["break", "continue"])
        body = f"if ((u ^ i{depth}) % 7u == 0) {leave}; {self._block(depth, False)}"
        return f'_Pragma("unroll 1") {header} {{ {body} }}'

    def _switch(self, _depth: int, _: bool) -> str:
        """Dense enough for a jump table. Some cases fall through."""
        count = self._random.choice([4, 9, 12])
        cases = [
            f"case {number}: {self._statement(MAX_DEPTH, False)}"
            + (" break;" if self._random.random() < 0.85 else "")
            for number in range(count)
        ]
        return f"switch (u % {count + 1}u) {{\n" + "\n".join(cases) + "\n}"

    def _fill(self, statement: str) -> str:
        def value(field: re.Match[str]) -> str:
            if field[1] == "k":
                return f"{self._random.getrandbits(32) | 1}u"
            shift = self._random.randint(1, 12)
            return str(shift) if field[1] == "s" else f"(v ^ u >> {shift})"

        return re.sub(r"\{([ksx])\}", value, statement)


def generate(seed: int, kernel_count: int, managed: bool = False) -> str:
    """The first kernel recurses, the last calls through a pointer. All may use `managed` data."""
    generator = random.Random(seed)
    names = [f"generated_{seed}_{number:03}" for number in range(kernel_count)]
    parts = ["#define WITH_MANAGED"] if managed else []
    parts += [
        '#include "tests/gpu/programs/generated_kernels.h"',
        "extern __shared__ unsigned dynamic_tile[];",
    ]
    entries = []
    for name in names:
        extras = [MANAGED] * managed + [INDIRECT_CALL] * (name == names[-1])
        extras += [RECURSION] * (name == names[0])
        parts.append(KERNEL.format(name=name, body=BodyWriter(generator).body(extras)))
        width, height = generator.choice(BLOCKS)
        blocks = generator.randint(1, 9)
        entries.append(f'{{"{name}", {name}, dim3({blocks}), dim3({width}, {height})}},')
    parts += ["int main() { RunKernels({", *entries, "}); }\n"]
    return "\n".join(parts)
