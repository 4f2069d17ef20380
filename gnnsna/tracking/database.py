"""An output_dir's own mlflow.db: whose it is, and keeping it usable after damage or a move."""

import itertools
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import Path

from gnnsna.experiment.store import Store
from gnnsna.support.cache import replacing
from gnnsna.support.owned import not_ours
from gnnsna.tracking.journal import JOURNALS

ARTIFACTS = "mlflow-artifacts"
_OWN_EXPERIMENTS = (
    "SELECT experiment_id, artifact_location FROM experiments "
    f"WHERE artifact_location LIKE 'file:%/{ARTIFACTS}'"
)
_USED = "SELECT 1 FROM runs UNION ALL SELECT 1 FROM experiments WHERE experiment_id > 0 LIMIT 1"
_REMEDY = "choose another output_dir, or name a database with MLFLOW_TRACKING_URI"


class _State(Enum):
    ABSENT = auto()
    OURS = auto()
    DAMAGED = auto()


def database(store: Store) -> Path:
    """The SQLite file that MLflow uses where no server is named."""
    return store.root / "mlflow.db"


def artifact_location(store: Store) -> str:
    """The URI of the folder of figures that goes with that file."""
    return (store.root / ARTIFACTS).as_uri()


def sqlite_uri(path: Path) -> str:
    """`path` as MLflow takes it."""
    return f"sqlite:///{path.as_posix().replace('%', '%25').replace('?', '%3F')}"


def check_database(store: Store) -> None:
    """Refuse an output_dir whose mlflow.db is the user's own."""
    with suppress(sqlite3.OperationalError):  # busy or unreadable: a sync says so, and waits
        _state(store, thorough=False, wait=0)


def prepare_database(store: Store, say: Callable[[str], None], thorough: bool) -> None:
    """Leave a database that opens, and that looks for figures in this output_dir.

    Call it under the store's MLflow lock. `thorough` reads every page in search of damage.
    """
    from mlflow.store.tracking import DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path, state = database(store), _state(store, thorough, wait=30)
    if state is _State.OURS:
        _follow_move(store)
        return
    if state is _State.DAMAGED:
        say(f"{path} is damaged; it is kept as {_set_aside(path).name}, and made again.")
    with replacing(path) as draft:  # a half-made database cannot be opened again
        made = SqlAlchemyStore(sqlite_uri(draft), DEFAULT_LOCAL_FILE_AND_ARTIFACT_PATH)
        made.engine.dispose()  # Windows cannot rename an open file


def _state(store: Store, thorough: bool, wait: float) -> _State:
    path = database(store)
    if not path.exists():
        return _State.ABSENT
    try:
        with closing(sqlite3.connect(path, timeout=wait)) as db:
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            if not tables:
                return _State.DAMAGED
            if tables >= {"experiments", "runs"} and (
                db.execute(_OWN_EXPERIMENTS).fetchone() or not db.execute(_USED).fetchone()
            ):
                damaged = thorough and db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
                return _State.DAMAGED if damaged else _State.OURS
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:  # its content no longer says whose it is, so its neighbours do
        if any(store.root.glob(JOURNALS)) or (store.root / ARTIFACTS).is_dir():
            return _State.DAMAGED
    raise not_ours(path, _REMEDY)


def _set_aside(path: Path) -> Path:
    """Renamed and not deleted, since it may hold notes that the user typed in MLflow's pages."""
    names = (path.with_name(f"{path.name}.damaged-{count}") for count in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-journal", "-wal", "-shm", ""):  # SQLite would apply these to the new file
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def _follow_move(store: Store) -> None:
    """MLflow stores absolute paths, and has no call that changes them."""
    here = artifact_location(store)
    with closing(sqlite3.connect(database(store), timeout=30)) as db, db:
        for experiment, old in db.execute(_OWN_EXPERIMENTS).fetchall():
            if old != here:
                db.execute(
                    "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) "
                    "WHERE substr(artifact_uri, 1, ?) = ?",
                    (here, len(old) + 1, len(old), old),
                )
                db.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    (here, experiment),
                )
