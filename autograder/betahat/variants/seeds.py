"""Random streams that only the holder of the course key can reproduce."""

import hmac
import json

import numpy as np


def seed(course_key: bytes, *labels: str | int) -> int:
    # JSON keeps ("ab", "c") apart from ("a", "bc").
    return int.from_bytes(hmac.digest(course_key, json.dumps(labels).encode(), "sha256"))


def stream(course_key: bytes, *labels: str | int) -> np.random.Generator:
    return np.random.default_rng(seed(course_key, *labels))
