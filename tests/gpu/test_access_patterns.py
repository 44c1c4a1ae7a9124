"""Sectors and bank conflicts equal what the CPU works out from the same addresses."""

import random
from collections import Counter

import pytest
from rig.workspace import PROGRAMS

pytestmark = pytest.mark.probes

LANES = range(32)
CHANCE = random.Random(1)
TABLES = {
    "neighbours": list(LANES),
    "broadcast": [5] * 32,
    "stride-2": [2 * lane for lane in LANES],
    "stride-32": [32 * lane for lane in LANES],
    "padded": [33 * lane for lane in LANES],
    "pairs": [lane // 2 * 8 for lane in LANES],
    "scattered": [CHANCE.randrange(2000) for _ in LANES],
    "some-lanes": [CHANCE.randrange(2000) if lane % 3 == 1 else -1 for lane in LANES],
}
# How Read<T, ...> mangles T, by its size.
TYPES = {4: "If", 8: "I6float2", 16: "I6float4"}


def sectors(addresses, _width):
    return len({address // 32 for address in addresses.values()})


def ways(addresses, width):
    words = {(lane * width // 128, address) for lane, address in addresses.items()}
    return max(Counter((phase, address % 128) for phase, address in words).values())


@pytest.fixture(scope="module")
def per_table(workspace):
    program = workspace.compile("access_patterns", PROGRAMS / "access_patterns.cu")
    return workspace.start(
        lambda name: workspace.run_in_all_modes(name, [program, *map(str, TABLES[name])]), TABLES
    )


def test_output_is_unchanged(per_table):
    per_table["some-lanes"].result().assert_same_output()


@pytest.mark.parametrize("width", TYPES)
@pytest.mark.parametrize(("shared", "model"), [(0, sectors), (1, ways)])
@pytest.mark.parametrize("exact", [False, True])
def test_the_read_spreads_as_worked_out(per_table, width, shared, model, exact):
    for name, table in TABLES.items():
        runs = per_table[name].result()
        packets_of = runs.count.trace.counts if exact else runs.auto.trace.estimates
        (counts,) = packets_of(f"Read{TYPES[width]}Lb{shared}")
        columns = (counts[f"access_{column}"] for column in ("requests", "threads", "spread"))
        found = [
            (threads / requests, spread / requests)
            for requests, threads, spread in zip(*columns, strict=True)
        ]
        addresses = {lane: (index + 1) * width for lane, index in enumerate(table) if index >= 0}
        # The kernel ends with that read and a store of neighbours.
        expected = [(len(addresses), model(addresses, width)), (32, width)]
        assert found[-2:] == expected, name
