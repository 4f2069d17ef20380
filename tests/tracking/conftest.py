import shutil

import pytest

from gnnsna.experiment.store import Store
from gnnsna.tracking.sync import Sync


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to make one, so tests copy this."""
    store = Store(tmp_path_factory.mktemp("empty"))
    Sync(store, print)()
    return store.root / "mlflow.db"


@pytest.fixture
def folder(tmp_path, empty_database):
    (tmp_path / "out").mkdir()
    shutil.copy(empty_database, tmp_path / "out")
    return tmp_path / "out"
