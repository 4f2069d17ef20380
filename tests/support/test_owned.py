from pathlib import Path

import pytest

from gnnsna.errors import InputError
from gnnsna.support.owned import LISTING, OwnedFiles
from gnnsna.support.spreadsheet import as_text


def contents(folder):
    return {f.name: f.read_bytes() for f in folder.iterdir() if f.name != LISTING}


@pytest.fixture
def report(tmp_path):
    return OwnedFiles(tmp_path, "report", "choose another --to")


def test_only_a_commands_own_files_are_replaced_and_removed(tmp_path, report):
    (tmp_path / "table_survey.csv").write_bytes(b"mine")
    OwnedFiles(tmp_path, "analyze", "").write({"measures.csv": b"other"})
    report.write({"page": b"1", "stale": b"1", "edited": b"1"})
    (tmp_path / "edited").write_bytes(b"mine")
    report.write({"page": b"2"}, remove_others=True)
    expected = {"table_survey.csv": b"mine", "measures.csv": b"other", "edited": b"mine"}
    assert contents(tmp_path) == expected | {"page": b"2"}


@pytest.mark.parametrize("kind", ["new", "edited", "link"])
def test_a_users_file_in_the_way_stops_everything(tmp_path, report, kind):
    report.write({"a": b"1"} | ({} if kind == "new" else {"b": b"1"}))
    if kind == "link":
        (tmp_path / "b").unlink()
        (tmp_path / "b").symlink_to("a")
    else:
        (tmp_path / "b").write_bytes(b"mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="b is in the way.*choose another --to"):
        report.write({"a": b"2", "b": b"2"})
    assert contents(tmp_path) == before


def test_a_write_that_was_cut_short_is_completed(tmp_path, report, monkeypatch):
    report.write({"a": b"1", "b": b"1"})
    replace = Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda f, to: 1 / 0 if f.name == "b" else replace(f, to))
        report.write({"a": b"2", "b": b"2"})
    report.write({"a": b"3", "b": b"3"})
    assert contents(tmp_path) == {"a": b"3", "b": b"3"}


def test_files_from_before_the_listing_are_adopted(tmp_path):
    for name in ("a", "b", "mine"):
        (tmp_path / name).write_bytes(b"0")
    files = OwnedFiles(tmp_path, "report", "", lambda folder: ["a", "b"])
    files.write({"a": b"1"})
    files.write({"a": b"2"}, remove_others=True)
    assert contents(tmp_path) == {"a": b"2", "mine": b"0"}


def test_formulas_are_quoted_and_numbers_are_not():
    for text in ("=1+1", " =A1", "@x", "+cmd", "-2+3", "\tx", "-"):
        assert as_text(text) == f"'{text}"
    for value in ("-1", "+3.5", "-1e-05", "a=b", "", -1.0, None):
        assert as_text(value) == value
