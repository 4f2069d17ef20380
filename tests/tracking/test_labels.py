import sqlite3
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st
from tracking.stored import SAMPLE, SAMPLE_ID, add, sync
from tracking.tables import names, query, tag

from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.live import LiveRun
from gnnsna.experiment.store import Store
from gnnsna.scores.scale import Scale
from gnnsna.tracking.labels import Namesakes
from gnnsna.tracking.sync import Sync
from gnnsna.tracking.view import view_state

START = "karate gcn learnable lam=0.5"


def test_names_gain_what_tells_runs_apart_as_namesakes_arrive(folder):
    add(folder, {"loss.view": "transitivity", "loss.threshold": 0.4})
    add(folder, {"seed": 1})
    Sync(Store(folder), print)()
    assert names(folder) == [f"{START} split=0 seed=0", f"{START} split=0 seed=1"]
    add(folder, {"loss.view": "random", "loss.threshold": 0.4})
    add(folder, {"loss.view": "empty"})
    Sync(Store(folder), print)()
    views = [f"loss.view={view} split=0 seed=0" for view in ("empty", "random", "transitivity")]
    assert names(folder) == [f"{START} {end}" for end in (*views, "split=0 seed=1")]


@given(st.sets(st.tuples(*[st.sampled_from([None, "a", "b" * 300])] * 3), min_size=1))
def test_different_runs_never_share_a_name(variants):
    record, group = SAMPLE.record(SAMPLE_ID), Namesakes()
    for place, (first, second, data) in enumerate(variants):
        model = record.settings["model"] | {"x": first} | ({"y": second} if second else {})
        settings = record.settings | {"model": model}
        group.add(LiveRun(f"{place:<20}", "", str(data), "", settings, 0, None))
    found = set(group.names(with_id=False).values())
    assert len(found) == len(variants) and max(map(len, found)) < 235


def test_the_version_last_asked_for_is_the_one_not_superseded(folder):
    first, second = add(folder, data="a" * 20, finished=1), add(folder, data="b" * 20, finished=2)
    Sync(Store(folder), print)()
    assert tag(folder, "gnnsna.superseded") == {first: "true", second: "false"}
    Ledger(Store(folder)).note_request([first])
    Sync(Store(folder), print)()
    assert tag(folder, "gnnsna.superseded") == {first: "false", second: "true"}
    assert names(folder) == [
        f"{START} data=aaaaaa split=0 seed=0",
        f"{START} data=bbbbbb split=0 seed=0 (superseded)",
    ]


def test_versions_and_notes_are_logged_also_to_a_run_of_the_first_release(folder):
    run_id = add(folder, data="d" * 20, code="c" * 20, notes=["Class ![a](b) is <b>rare."])
    for _ in range(2):
        assert sync(folder) == 0
        assert query(folder, "SELECT name, digest FROM datasets") == [("karate", "d" * 20)]
        assert tag(folder, "gnnsna.code") == {run_id: "c" * 20}
        assert tag(folder, "mlflow.note.content") == {run_id: r"- Class \!\[a\](b) is \<b\>rare."}
        with closing(sqlite3.connect(folder / "mlflow.db")) as database:
            database.executescript(
                "DELETE FROM inputs; DELETE FROM datasets; "
                "DELETE FROM tags WHERE key NOT IN ('gnnsna.id', 'gnnsna.finished')"
            )
    assert len(query(folder, "SELECT * FROM runs")) == 1


def test_the_view_shows_what_varies_and_sorts_by_the_scores_direction(tmp_path):
    error = {"score": "rmse", "scales": {"rmse": Scale("RMSE", higher_is_better=False)}}
    for rate in (0.1, 0.2):
        add(tmp_path, {"train.lr": rate}, scores={"val/rmse": rate}, **error)
    state = view_state(Store(tmp_path).records(), longest_name=50)
    columns = ["metrics.`val_best/rmse`", "metrics.`test/rmse`", "params.`train.lr`"]
    assert state["selectedColumns"] == columns
    assert (state["orderByKey"], state["orderByAsc"]) == (columns[0], True)
