"""Runs gradient descent on a bumpy function under jax.jit.

It has no matrix product or long reduction, for which XLA may pick another kernel on every run.
"""

import os

import jax
import jax.numpy as jnp
import numpy
from checksum import print_checksum

# By default JAX takes most of the GPU's memory when it first uses it.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def energy(points):
    return jnp.sum(jnp.sin(3 * points) * jnp.tanh(jnp.roll(points, 1)) + jnp.sqrt(1 + points**2))


@jax.jit
def descend(points):
    return points - 0.05 * jax.grad(energy)(points)


start = numpy.random.default_rng(0).standard_normal(1 << 18, dtype=numpy.float32)
state = jax.device_put(start, jax.devices("gpu")[0])
for _ in range(20):
    state = descend(state).block_until_ready()
print_checksum("points", numpy.asarray(state))
