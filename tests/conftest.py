import os
import shutil
from pathlib import Path

import pytest

CORPORA = Path(os.environ.get("CROSSLU_DATA", Path(__file__).parents[2] / "shared" / "data"))


def missing(reason):
    """Skip, or fail where the environment promises to provide everything."""
    if os.environ.get("CROSSLU_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def corpora():
    """The folder of the public corpora."""
    if not CORPORA.is_dir():
        missing("the public corpora are missing: set CROSSLU_DATA to their folder")
    return CORPORA


@pytest.fixture(scope="session")
def apertium():
    if shutil.which("apertium") is None:
        missing("Apertium is missing: apt-get install apertium apertium-eng-spa")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CROSSLU_CACHE", str(tmp_path_factory.mktemp("cache")))
