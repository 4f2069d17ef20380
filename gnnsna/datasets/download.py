"""Published files, fetched by pinned commit and checked against their SHA-256."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from gnnsna.errors import InputError, require
from gnnsna.support.cache import cache_folder

HOST = "https://raw.githubusercontent.com"
MIRROR = "GNNSNA_DATA_MIRROR"


@cache
def checksums() -> dict[str, str]:
    """The SHA-256 of each `<owner>/<repo>/<commit>/<path>`."""
    lines = Path(__file__).with_name("checksums.txt").read_text().splitlines()
    return {address: checksum for checksum, address in map(str.split, lines)}


def address_of(path: str) -> str:
    """The pinned address of a file, given its path inside its repository."""
    found = [address for address in checksums() if address.endswith(f"/{path}")]
    require(found, f"{path} is no published file that gnnsna knows; use dataset=csv for your own.")
    return found[0]


def fetch(address: str) -> Path:
    """The file in the user's cache, verified. A damaged copy there is fetched again."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    host = os.environ.get(MIRROR) or HOST
    location = f"{host.rstrip('/')}/{address}"
    checksum = checksums()[address]
    name = address.rpartition("/")[2]
    path = cache_folder("downloads") / f"{checksum[:16]}-{name}"
    remote = host.startswith(("http://", "https://"))
    downloader: Any = pooch.HTTPDownloader(timeout=30) if remote else _copy
    remedy = f"set {MIRROR} to a folder or URL that holds a sound copy under the same path"
    try:
        with FileLock(f"{path}.lock"):
            pooch.retrieve(
                location, f"sha256:{checksum}", path.name, path.parent, downloader=downloader
            )
    except OSError as error:  # the errors of `requests` are among these
        raise InputError(
            f"Cannot get {name} from {location} ({type(error).__name__}); "
            f"{'connect to the internet, or ' if host == HOST else ''}{remedy}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{name} from {location} is damaged (wrong SHA-256) and was not read; {remedy}."
        ) from error
    return path


def _copy(location: str, destination: str, _: object) -> None:
    shutil.copyfile(Path(location).expanduser(), destination)
