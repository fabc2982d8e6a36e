import gc
import os
import shutil
from pathlib import Path

import pytest

from tests import tiny

CORPORA = Path(os.environ.get("CROSSLU_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_finish():
    gc.freeze()  # The collector would otherwise search torch and transformers again and again.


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


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a tiny random BERT."""
    return tiny.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def pretrained():
    """Return a function that gives a hub model's name, once it is known to be within reach."""
    from crosslu import InputError
    from crosslu.hub.pretrained import Pretrained

    def reach(name):
        try:
            return Pretrained.find(name, "This test").name
        except InputError as error:
            missing(str(error))

    return reach
