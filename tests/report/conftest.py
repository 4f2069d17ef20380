import pytest

from gnnsna.report.charts import Charts


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of a report's time."""
    monkeypatch.setattr(Charts, "of", lambda *arguments: [])
