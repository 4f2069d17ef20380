import subprocess
import sys

from experiment.sweeping import ROOT


def test_a_killed_sweep_ends_like_an_undisturbed_one():
    command = [sys.executable, ROOT / "scripts/faults.py", "--quick"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("  killed ") == 2
