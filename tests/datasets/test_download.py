import hashlib
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gnnsna.datasets import download

ADDRESS, CONTENT = "owner/repo/commit/data.txt", b"1 2\n"


@pytest.fixture(autouse=True)
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNSNA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def serve(monkeypatch):
    """Serve a folder on loopback as the mirror; gives the list of the paths requested."""
    servers, requested = [], []

    def serve(folder):
        class Handler(SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=folder)

            def log_message(self, *_):
                requested.append(self.path)

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01]).start()
        monkeypatch.setenv(download.MIRROR, f"http://127.0.0.1:{servers[-1].server_port}/")
        return requested

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(params=["folder", "url"])
def upstream(request, tmp_path, monkeypatch, serve):
    file = tmp_path / "mirror" / ADDRESS
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    monkeypatch.setattr(
        download, "checksums", lambda: {ADDRESS: hashlib.sha256(CONTENT).hexdigest()}
    )
    monkeypatch.setenv(download.MIRROR, str(tmp_path / "mirror"))
    if request.param == "url":
        serve(tmp_path / "mirror")
    return file


def test_a_file_is_fetched_once(upstream):
    download.fetch(ADDRESS)
    upstream.unlink()
    assert download.fetch(ADDRESS).read_bytes() == CONTENT


def test_a_damaged_copy_in_the_cache_is_replaced(upstream):
    download.fetch(ADDRESS).write_bytes(b"1")
    assert download.fetch(ADDRESS).read_bytes() == CONTENT


def test_a_damaged_file_is_refused_and_not_kept(upstream, refusal, tmp_path):
    upstream.write_bytes(b"1 3\n")
    assert "damaged" in refusal(download.fetch, ADDRESS)
    assert not [file for file in tmp_path.glob("cache/*/*") if file.suffix != ".lock"]


def test_a_missing_file_is_named(upstream, refusal):
    upstream.unlink()
    assert ADDRESS in refusal(download.fetch, ADDRESS)


def test_offline_the_error_names_the_file_its_address_and_the_setting(load, refusal, monkeypatch):
    with socket.socket() as deaf:  # bound and not listening, so it refuses connections
        deaf.bind(("127.0.0.1", 0))
        host = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.delenv(download.MIRROR, raising=False)
        monkeypatch.setattr(download, "HOST", host)
        message = refusal(load, "texas")
    assert f"{host}/{download.address_of('texas/out1_graph_edges.txt')}" in message
    assert "GNNSNA_DATA_MIRROR" in message


def test_processes_on_a_fresh_cache_download_each_file_once(mirror, serve, config):
    requested = serve(mirror)
    script = f"from gnnsna.datasets.load import *; print(load_dataset({config('texas')}).digest)"
    jobs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "abc"]
    digests = {job.communicate()[0] for job in jobs}
    assert [job.returncode for job in jobs] == [0, 0, 0]
    assert len(digests) == 1
    assert len(requested) == len(set(requested)) == 12
