"""Prints a result's bits in the form that the C++ programs use."""

import hashlib


def print_checksum(name, array):
    """`array` is a NumPy array."""
    print("checksum", name, hashlib.sha256(array.tobytes()).hexdigest()[:16])
