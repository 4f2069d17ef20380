import re
import subprocess
import sys

import numpy as np
import pytest
from experiment.sweeping import sweep

from gnnsna.errors import InputError
from gnnsna.experiment import fitting
from gnnsna.support import memory
from gnnsna.transitivity import room, solve


@pytest.mark.parametrize(
    ("line", "folder", "limit", "use", "prefix"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", ""),
        ("4:memory:/job", "memory/job", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    ],
)
def test_a_cgroups_use_counts_but_not_its_cached_files(
    tmp_path, monkeypatch, line, folder, limit, use, prefix
):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "own").write_text(line)
    (tmp_path / folder / limit).write_text("1000\n")
    (tmp_path / folder / use).write_text("900\n")
    stat = f"anon 400\n{prefix}active_file 200\n{prefix}inactive_file 300\n"
    (tmp_path / folder / "memory.stat").write_text(stat)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    assert memory.free_memory() == 600


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_what_is_free_under_an_rlimit_can_be_allocated_and_no_more(kind):
    program = f"""
import resource, sys
from gnnsna.support.memory import free_memory
resource.setrlimit(resource.{kind}, (200 << 20, -1))
assert "torch" not in sys.modules
bytes(free_memory() - (2 << 20))
print("fits")
bytes(free_memory() + (2 << 20))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "fits\n" and "MemoryError" in done.stderr


def refusal(folder, monkeypatch, gigabytes, *overrides):
    """The gigabytes that a refusal says are needed, where so many are free."""
    for module in (fitting, room):
        monkeypatch.setattr(module, "free_memory", lambda: gigabytes * 2**30)
    with pytest.raises(InputError, match=f"{gigabytes:.1f} GB.* free") as refused:
        sweep(folder, *overrides)
    return float(re.search(r"needs about ([\d.]+) GB", str(refused.value))[1])


@pytest.mark.parametrize(("model", "measured"), [("fsgnn", 2.24), ("gcn", 3.81)])
def test_many_classes_are_counted(tmp_path, monkeypatch, model, measured):
    words = ["dataset=sbm", "dataset.nodes=20000", "dataset.classes=5000", f"model={model}"]
    assert measured / 2 < refusal(tmp_path, monkeypatch, 1, *words) < 2 * measured


def test_a_cliques_estimate_covers_the_address_space_that_it_takes(tmp_path, monkeypatch):
    edges, x = np.stack(np.triu_indices(3000, 1)), np.ones((3000, 8))
    np.savez(tmp_path / "clique.npz", edge_index=edges, x=x, y=np.arange(3000) % 2)
    words = ["dataset=csv", f"dataset.edges={tmp_path / 'clique.npz'}", "model=gcn"]
    measured = 1.87  # the rise of VmSize, which `ulimit -v` caps
    needed = refusal(tmp_path, monkeypatch, 1, *words, "measures.scopes=[graph]")
    assert measured < needed < 2 * measured


@pytest.mark.parametrize("threshold", ["auto", 0.5])
def test_a_stars_pairs_are_refused_before_they_are_listed(tmp_path, monkeypatch, threshold):
    leaves = np.arange(1, 200_001)
    edges, x = np.stack([0 * leaves, leaves]), np.ones((200_001, 2))
    np.savez(tmp_path / "star.npz", edge_index=edges, x=x, y=np.arange(200_001) % 2)
    monkeypatch.setattr(solve, "expand", pytest.fail)
    words = ["dataset=csv", f"dataset.edges={tmp_path / 'star.npz'}", "loss=transgnn"]
    assert refusal(tmp_path, monkeypatch, 6, *words, f"dataset.threshold={threshold}") > 6


def test_sampling_is_advised_only_where_it_would_fit(tmp_path, monkeypatch):
    words = ["dataset=sbm", "dataset.nodes=20000", "model=ressage", "model.hidden=1024"]
    for free, advised in ((600 << 20, True), (150 << 20, False)):
        monkeypatch.setattr(fitting, "free_memory", lambda free=free: free)
        with pytest.raises(InputError, match="needs about") as refused:
            sweep(tmp_path, *words)
        assert ("train.fanout" in str(refused.value)) == advised
