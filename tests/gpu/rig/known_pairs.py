"""The samples whose build b is slower than a, each with the cause."""

from rig import machine

WITHOUT_PROBES = {
    "precise-math": "precise-math",
    "fp64-literal": "fp64-promotion",
    "debug-build": "debug-build",
    "occupancy": "occupancy",
    "spills": "local-memory",
    "sqrt-variants": "precise-math",
}
KNOWN_PAIRS = {
    **WITHOUT_PROBES,
    "ftz": "subnormal-slow-path",
    "branchless": "extra-work",
    **{name: name for name in machine.CATALOGUE},
}
