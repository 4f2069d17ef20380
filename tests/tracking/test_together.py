import os

from experiment.sweeping import TINY, output_of, rows, start
from tracking.tables import all_finished, logged, query

from gnnsna.experiment.store import Store


def test_four_commands_share_a_fresh_output_dir_and_fresh_caches(tmp_path):
    store = Store(tmp_path / "out")
    environment = os.environ | {"GNNSNA_CACHE": str(tmp_path / "cache")}
    words = [*TINY, "loss=transgnn", "workers=1", f"output_dir={store.root}"]
    if os.environ.get("GNNSNA_DATA_MIRROR"):  # so that they also race for a download
        words.append("dataset=texas")
    commands = [start(*words, f"seeds=[0,{own}]", env=environment) for own in range(1, 5)]
    for command in commands:
        assert "Cannot" not in output_of(command)
    assert sorted(row["seed"] for row in rows(store.root)) == list("01234")
    assert logged(store.root) == all_finished(store)
    assert len(query(store.root, "SELECT * FROM runs")) == 5
    assert list(tmp_path.glob("cache/*/*.npz"))
