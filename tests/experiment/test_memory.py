import subprocess
import sys

import pytest

from gnnsna.support import memory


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
