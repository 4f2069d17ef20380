import importlib
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from experiment.sweeping import TINY
from hypothesis import given
from hypothesis import strategies as st

from gnnsna.cli.compose import expand
from gnnsna.experiment import identity
from gnnsna.support import cache, syntax

CODE = """
class Net:
    pass
def f(x, *, y=None):
    return {**x, "k": f"a{x!r:>{y}}b" f"{y=}" "c", 1: -0.0, 2: u"é"}
"""
DOCUMENTED = '''"""A module."""
class Net:  # a comment
    """A net."""


def f(
    x,
    *,
    y = None,
):
    """Documented."""
    return ({**x, 'k': f"a{x!r:>{y}}by={y!r}c", 0x1: -0., 2: "\\xe9",})
'''


def digest_of(tmp_path, code):
    (tmp_path / "code.py").write_text(code, encoding="utf-8")
    return syntax.syntax_digest([tmp_path / "code.py"])


def test_comments_docstrings_layout_and_pythons_version_leave_the_digest(tmp_path):
    assert digest_of(tmp_path, CODE) == digest_of(tmp_path, DOCUMENTED) == "32627e4efa748fbbf3f0"


@pytest.mark.parametrize(
    ("old", "new"),
    [("0.0", "0"), ("y=None", "y"), ("!r", ""), ('"c"', '"d"'), ("*, ", ""), ("**x", "None: x")],
)
def test_any_change_of_the_code_changes_the_digest(tmp_path, old, new):
    assert digest_of(tmp_path, CODE) != digest_of(tmp_path, CODE.replace(old, new))


def test_indentation_that_means_something_counts(tmp_path):
    assert digest_of(tmp_path, "if a:\n b()\n c()") != digest_of(tmp_path, "if a:\n b()\nc()")


def test_documenting_gnnsna_keeps_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "PACKAGE", tmp_path)
    (tmp_path / "scores").mkdir()
    found = []
    for code in (CODE, DOCUMENTED, CODE + "x = 1"):
        (tmp_path / "scores/auc.py").write_text(code, encoding="utf-8")
        found.append(identity._code_digest.__wrapped__(()))
    assert found[0] == found[1] != found[2]


def naming(place, name):
    (spec,) = expand(TINY)
    return {
        "model": replace(spec, model={"name": "own", "_target_": name}),
        "nested": replace(spec, model=spec.model | {"parts": [{"_target_": name}]}),
        "extra": replace(spec, measures=replace(spec.measures, extra=(name,))),
        "loss": replace(spec, loss=replace(spec.loss, terms={"mine": {"_target_": name}})),
    }[place]


@pytest.mark.parametrize("place", ["model", "nested", "extra", "loss"])
@pytest.mark.parametrize(
    ("name", "edited"),
    [
        ("id_nets.Partial", "id_nets/__init__.py"),
        ("id_nets:Exported", "id_nets/__init__.py"),
        ("id_nets.Partial", "id_nets/layers.py"),
        ("id_nets.layers.Net", "id_sizes.py"),
    ],
)
def test_editing_any_file_behind_a_target_changes_the_id(
    tmp_path, monkeypatch, place, name, edited
):
    files = {
        "id_nets/__init__.py": "from functools import partial\n"
        "from .layers import Net, Net as Exported\nPartial = partial(Net, width=64)\n",
        "id_nets/layers.py": "class Net:\n def size(self):\n  import id_sizes, id_broken\nW = 64\n",
        "id_sizes.py": "DEPTH = 64\n",
        "id_broken.py": "print 'never imported'\n",
    }
    (tmp_path / "id_nets").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    found = []
    for text in (files[edited], files[edited] + "# why\n", files[edited].replace("64", "8")):
        for file, code in (files | {edited: text}).items():
            (tmp_path / file).write_text(code)
        importlib.invalidate_caches()
        found.append(identity.code_digest(naming(place, name)))
        del sys.modules["id_nets"], sys.modules["id_nets.layers"]
    assert found[0] == found[1] != found[2]


CELL = """
import functools, torch, id_helper
WIDTH, TABLE, UNUSED = 64, torch.ones(2), 1
def activation(x, slope=0.1): return [x * slope for _ in range(WIDTH)]
class Base(torch.nn.Module):
    def size(self): return TABLE, id_helper.DEPTH, Net
class Net(Base):
    def __init__(self): super().__init__()
    def forward(self, x): return activation(x) + 1
Small = functools.partial(Net, hidden=3)
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("64", "8", True),
        ("ones", "zeros", True),
        ("0.1", "0.2", True),
        ("+ 1", "- 1", True),
        ("hidden=3", "hidden=4", True),
        ("DEPTH = 2", "DEPTH = 3", True),
        ("(2), 1", "(2), 2", False),
        ("class Net(Base):", "\n# why\nclass Net(Base):\n    'What.'", False),
    ],
)
def test_a_notebooks_target_is_read_with_what_it_names(tmp_path, monkeypatch, old, new, changes):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", type(sys)("__main__"))
    spec, found = naming("model", "__main__.Small"), []
    for edit in (old, new):
        (tmp_path / "id_helper.py").write_text("DEPTH = 2".replace(old, edit))
        exec(CELL.replace(old, edit), vars(sys.modules["__main__"]))
        identity.forget_own_code()
        found.append(identity.code_digest(spec))
        assert identity.defined_in_main(spec) and identity.own_modules(spec) == {"id_helper"}
        del sys.modules["id_helper"]
    assert (found[0] != found[1]) == changes


def test_a_target_in_torch_is_not_imported_for_the_id(monkeypatch):
    monkeypatch.setattr(identity, "locate", pytest.fail)
    assert identity.code_digest(naming("nested", "torch.optim.AdamW"))


def damaged(whole, how, share):
    at = int(share * len(whole))
    if how == "flipped":
        return whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    return whole[:at] + bytes(len(whole) - at) * (how == "zeroed")


@given(st.sampled_from(["cut", "zeroed", "flipped"]), st.floats(0, 0.999))
def test_a_damaged_cache_file_is_made_again(how, share):
    arrays = {"a": np.arange(30), "b": np.array(["x"])}
    for _ in range(2):
        found = cache.cached_arrays("damaged", "key", lambda: arrays)
        assert found.keys() == arrays.keys() and all((found[k] == arrays[k]).all() for k in arrays)
        assert cache.cached_json("damaged", "key", lambda: {"lr": 0.25}) == {"lr": 0.25}
        assert cache.cached_arrays("damaged", "key", pytest.fail).keys() == arrays.keys()
        for suffix in ("npz", "txt"):
            path = cache.cache_folder("damaged") / f"key.{suffix}"
            path.write_bytes(damaged(path.read_bytes(), how, share))


def test_damaged_machine_code_is_compiled_again(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from gnnsna.support.compiled import compiled\n"
        + "".join(f"@compiled()\ndef {name}(x): return x + 1\n" for name in "abc")
        + "print(*((f(1), sum(f.stats.cache_hits.values())) for f in (a, b, c)))"
    )

    def run():
        return subprocess.check_output([sys.executable, tmp_path / "kernels.py"], text=True).strip()

    run()
    for pattern, how in (("kernels.a-*.nbi", "cut"), ("kernels.b-*.nbc", "flipped")):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(damaged(path.read_bytes(), how, 0.3))
    assert run() == "(2, 0) (2, 0) (2, 1)"
    assert run() == "(2, 1) (2, 1) (2, 1)"
