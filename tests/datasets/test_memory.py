"""Small files that would unpack to more than the free memory are refused before they do."""

import bz2
import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from gnnsna.datasets import limits

FREE = 200_000_000
MEGABYTE = b"1,2\n" * 250_000
BANNER = b"%%MatrixMarket matrix coordinate real general\n"


def repeated_text(path):
    cells = pa.DictionaryArray.from_arrays(np.zeros(1_000_000, np.int8), ["x" * 1000])
    pq.write_table(pa.table({"source": cells, "target": cells}), path, store_schema=False)


def many_attributes(path):
    keys = "".join(f'<key id="{n}" for="node" attr.name="a{n}"/>' for n in range(5000))
    nodes = "".join(f'<node id="{n}"><data key="{n}">1</data></node>' for n in range(5000))
    path.write_text(f"<graphml>{keys}<graph>{nodes}</graph></graphml>")


BOMBS = {
    "edges.csv.gz": lambda path: path.write_bytes(gzip.compress(MEGABYTE) * 9000),
    "edges.csv.bz2": lambda path: path.write_bytes(bz2.compress(b"1" * 10**6) * 9000),
    "rows.csv.gz": lambda path: path.write_bytes(gzip.compress(MEGABYTE) * 20),
    "graph.graphml.gz": lambda path: path.write_bytes(gzip.compress(MEGABYTE) * 9000),
    "graph.graphml": many_attributes,
    "edges.parquet": repeated_text,
    "far_node.npz": lambda path: np.savez(path, edge_index=[[0, 1], [1, 40_000_000]]),
    "no_features.npz": lambda path: np.savez(path, edge_index=[[0, 1], [1, 1_000_000]]),
    "shape.npz": lambda path: sp.save_npz(path, sp.coo_array(([1], ([0], [1])), (4 * 10**7,) * 2)),
    "nodes.mtx": lambda path: path.write_bytes(BANNER + b"40000000 40000000 1\n1 2 1\n"),
    "entries.mtx": lambda path: path.write_bytes(BANNER + b"9 9 100000000\n1 2 1\n"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_refused_within_the_free_memory(name, load, refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: FREE)
    BOMBS[name](tmp_path / name)
    tracemalloc.start()
    try:
        assert "GB are free" in refusal(load, "csv", edges=str(tmp_path / name))
        assert tracemalloc.get_traced_memory()[1] < FREE
    finally:
        tracemalloc.stop()


def test_memory_that_runs_out_all_the_same_gives_one_line(own, refusal, monkeypatch):
    monkeypatch.setattr("gnnsna.graph.Graph.undirected", lambda graph: np.empty(2**50))
    assert "does not fit" in refusal(own, "1 2\n")
