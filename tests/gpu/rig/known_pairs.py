"""The samples whose build b is slower than a, each with the cause."""

import re

from rig import machine

# The samples in samples/catalogue, which are named after their causes.
CATALOGUE = sorted(
    name
    for source in machine.ROOT.glob("samples/catalogue/*.cu")
    for name in re.findall(r'^PROGRAM\(\w+, "(.+)"\)', source.read_text(), re.M)
)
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
    **{name: name for name in CATALOGUE},
}
