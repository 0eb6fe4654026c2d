import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Each core has a worker of its own, which spinning BLAS threads would only slow.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

REAL_FILES = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_collection_finish():
    """What is imported is no garbage, and searching it takes a third of a second each time."""
    gc.freeze()


@pytest.fixture(scope="session")
def data():
    """The folder of public forecast files, which may not be copied into the project."""
    if not REAL_FILES.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{REAL_FILES} is absent")
    return REAL_FILES


@pytest.fixture
def write(tmp_path):
    """Write a small file, in which ` / ` is a line break."""

    def write(text, name="input.csv"):
        path = tmp_path / name
        path.write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return path

    return write
