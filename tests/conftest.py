import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")

# Tests run side by side, one core each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["GNNSNA_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def mirror():
    """The folder of real datasets. A test that asks for it skips without one."""
    if not os.environ.get("GNNSNA_DATA_MIRROR"):
        pytest.skip("needs the real datasets: set GNNSNA_DATA_MIRROR to a folder that mirrors them")
    return os.environ["GNNSNA_DATA_MIRROR"]


@pytest.fixture
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device("cuda")
