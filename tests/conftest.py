import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUTRR_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def released():
    """The folder of released CLUTRR files."""
    folder = os.environ.get("CLUTRR_DATA")
    if not folder or not (Path(folder) / "data_089907f8.zip").exists():
        pytest.skip("needs the released CLUTRR data: set CLUTRR_DATA to its folder")
    return Path(folder)
