"""Courses whose key is fixed, so that a test draws the same data on every run.

Set BETAHAT_TEST_SEED to try the tests on other draws.
"""

import hashlib
import os

from betahat.course.course import KEY_FILE

SEED = os.environ.get("BETAHAT_TEST_SEED", "0")


def seeded(root):
    """Give the folder a course key, which `init` then keeps."""
    key = root / KEY_FILE
    key.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    key.write_text(hashlib.sha256(SEED.encode()).hexdigest())
    key.chmod(0o600)
    return root
