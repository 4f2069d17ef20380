from pathlib import Path

import pytest
import yaml

from gnnsna.datasets.load import load_dataset
from gnnsna.errors import InputError

CONFIGS = Path(__file__).parents[2] / "conf" / "dataset"


@pytest.fixture(scope="session")
def config():
    return lambda name: yaml.safe_load((CONFIGS / f"{name}.yaml").read_text())


@pytest.fixture(scope="session")
def load(config):
    return lambda name, /, **settings: load_dataset(config(name) | settings)


@pytest.fixture
def own(load, tmp_path):
    """Load an edge file and a node file, given as text or bytes."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def own(edges, nodes=None, **settings):
        nodes = nodes and write("nodes.csv", nodes)
        return load("csv", edges=write("edges.csv", edges), nodes=nodes, **settings)

    return own


@pytest.fixture(scope="session")
def refusal():
    """The one line with which a call is refused."""

    def refusal(call, /, *arguments, **settings):
        with pytest.raises(InputError) as caught:
            call(*arguments, **settings)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def ring(own):
    """Load a ring whose node file has these columns, besides the ids in `node`."""

    def ring(columns, **settings):
        size = len(next(iter(columns.values())))
        rows = zip(["node", *range(size)], *([k, *v] for k, v in columns.items()), strict=True)
        edges = "".join(f"{node} {(node + 1) % size}\n" for node in range(size))
        return own(edges, "".join(",".join(map(str, row)) + "\n" for row in rows), **settings)

    return ring
