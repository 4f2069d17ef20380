import pytest
from predict.applying import graph, write


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def own():
    """The settings of a graph in files."""
    return ["dataset=csv", *write("", *graph())]
