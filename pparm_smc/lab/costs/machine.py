"""What a reader needs to repeat a measurement: the hardware, and the versions."""

import datetime
import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pparm_smc.util.cores import core_count
from pparm_smc.version import __version__

_LIBRARIES = (
    "numpy",
    "grpcio",
    "protobuf",
    "cryptography",
    "btclib-secp256k1",
    "phe",
    "gmpy2",
    "pycryptodome",
)


def hardware() -> str:
    """The cores are those that this process may use."""
    processor = platform.machine()
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                processor = line.partition(":")[2].strip()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return f"{processor}, {core_count()} cores, {memory / 2**30:.0f} GiB, {platform.system()}"


def environment() -> dict[str, Any]:
    versions = {"pparm-smc": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    started = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"started": started, "hardware": hardware(), "versions": versions}
