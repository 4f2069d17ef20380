"""Runs in training. Here every epoch counts as long, and a sync follows each in this process."""

from contextlib import closing, contextmanager

import pytest
from experiment.sweeping import before_each_epoch, sweep
from tracking.tables import all_finished, curve, logged, query

from gnnsna.experiment import live
from gnnsna.experiment.store import Store
from gnnsna.tracking.sync import Sync


@contextmanager
def command(folder, action=lambda training: None, seconds="0"):
    """What `gnnsna` does around a sweep. `action` follows the sync before each epoch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(live.SECONDS_VARIABLE, seconds)
        with closing(live.Watch(Store(folder))) as watch:
            sync = Sync(Store(folder), print, watch=watch.folder)
            before_each_epoch(patch, lambda training: (sync(), action(training)))
            yield
        sync()


def stop_at(epoch):
    def action(training):
        if training.epoch == epoch:
            raise KeyboardInterrupt

    return action


def assert_equals_the_store(folder):
    store = Store(folder)
    assert logged(folder) == all_finished(store) != []
    histories = [store.history(run_id) for run_id in store.ids()]
    for key in histories[0]:
        points = [point for each in histories for point in zip(*each[key], strict=True)]
        assert curve(folder, key) == sorted(points)
    assert not list((folder / live.FOLDER).iterdir())


def test_curves_grow_while_a_run_trains(folder):
    seen = []

    def look(training):
        seen.append(([status for _, status in logged(folder)], len(curve(folder, "train/loss"))))

    with command(folder, look):
        sweep(folder, "seeds=[0,1]", "measures.scopes=[graph]")
    assert seen[0] == ([], 0) and seen[-1][0] == ["RUNNING"] * 2
    assert 0 < seen[2][1] < seen[3][1] < seen[-1][1] < 12
    assert_equals_the_store(folder)
    assert len(query(folder, "SELECT * FROM runs")) == 2


def test_a_large_group_sends_as_often_as_one_run(folder, monkeypatch):
    monkeypatch.delenv(live.SECONDS_VARIABLE, raising=False)
    assert live.LiveCurves([None] * 128, Store(folder), force=False).seconds == 8


def test_a_short_run_writes_nothing_while_it_trains(folder):
    def look(training):
        assert not list(folder.glob(f"{live.FOLDER}/*/*")) and not logged(folder)

    with command(folder, look, seconds="1000"):
        assert not sweep(folder).failures
    assert_equals_the_store(folder)


@pytest.mark.parametrize("seconds", ["0", "1000"], ids=["live again", "then short"])
def test_a_stopped_run_is_marked_and_goes_on_with_each_point_once(folder, seconds):
    with pytest.raises(KeyboardInterrupt), command(folder, stop_at(4)):
        sweep(folder)  # with no checkpoint, so that the next command repeats those epochs
    Sync(Store(folder), print)()
    assert [status for _, status in logged(folder)] == ["KILLED"] and curve(folder, "val/loss")
    with command(folder, seconds=seconds):
        sweep(folder)
    assert_equals_the_store(folder)
    assert len(query(folder, "SELECT * FROM runs")) == 1


def test_points_of_a_training_that_took_another_course_do_not_stay(folder):
    def drift(training):
        for parameter in training.model.parameters():
            parameter.data *= 0.5
        stop_at(4)(training)

    with pytest.raises(KeyboardInterrupt), command(folder, drift):
        sweep(folder)
    with command(folder):
        sweep(folder)
    assert_equals_the_store(folder)


def test_a_forced_run_is_live_beside_the_old_one_and_then_replaces_it(folder):
    sweep(folder)
    seen = []
    with command(folder, lambda _: seen.append([status for _, status in logged(folder)])):
        sweep(folder, force=True)
    assert seen[-1] == ["FINISHED", "RUNNING"]
    assert_equals_the_store(folder)


def test_a_run_that_fails_is_marked_while_the_others_train(folder):
    seen = []

    def diverge(training):
        seen.append(sorted(status for _, status in logged(folder)))
        if training.epoch == 2:
            for parameter in training.model.parameters():
                parameter.data[0] = float("nan")

    with command(folder, diverge):
        assert len(sweep(folder, "seeds=[0,1]").failures) == 1
    assert seen[-1] == ["FAILED", "RUNNING"]
    assert sorted(status for _, status in logged(folder)) == ["FAILED", "FINISHED"]
