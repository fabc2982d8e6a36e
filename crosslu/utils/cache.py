"""Where crosslu keeps what it can make again."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """Return a folder of the user's cache, which ``CROSSLU_CACHE`` moves. It may not exist yet."""
    return Path(os.environ.get("CROSSLU_CACHE") or platformdirs.user_cache_dir("crosslu"), name)
