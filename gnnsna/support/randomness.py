"""Seeds that depend on what a draw is for, never on a run's place in a batch."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

_igraph_generator = Lock()  # a process has one


def derive_seed(*parts: int | str) -> int:
    """A 32-bit seed from, for example, (seed, split, purpose, epoch)."""
    text = "/".join(map(str, parts))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest())


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """igraph draws from the global `random` by default, and cannot say what it draws from now."""
    import igraph

    with _igraph_generator:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)
