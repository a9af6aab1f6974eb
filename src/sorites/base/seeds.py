"""Random streams, each derived from (seed, purpose, index)."""

import hashlib

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """A stream that is independent of all others, and the same in any process."""
    purpose_key = int.from_bytes(hashlib.sha256(purpose.encode()).digest()[:4], "little")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose_key, index)))
