"""Seeds that depend on what a draw is for, never on a run's place in a batch."""

import hashlib


def derive_seed(*parts: int | str) -> int:
    """A 32-bit seed from, for example, (seed, split, purpose, epoch)."""
    text = "/".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest())
