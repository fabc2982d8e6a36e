"""Pretrained models from the Hugging Face Hub or a folder, each loaded once in a process."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import safe_open

from crosslu.core.errors import CrossluError, InputError
from crosslu.utils.cache import cache_folder
from crosslu.utils.consent import HOW_TO_ALLOW
from crosslu.utils.files import user_path
from crosslu.utils.optional import require

_NO_COPY = "DISABLE_SAFETENSORS_CONVERSION"
LABSE = "sentence-transformers/LaBSE"
"""The encoder for languages without a translator. It has 109, and the Apache licence."""

_LOADING = RLock()  # Loading in transformers changes settings of the whole process.
_SECONDS_OF_A_DAY = 86_400


@dataclass(frozen=True)
class Pretrained:
    """One version of a model. No code that comes with a model is ever run.

    Attributes
    ----------
    name : str
        On the hub, or of a folder.
    version : str
        The commit, or a digest of the folder's file sizes and times.
    may_download : bool
    """

    name: str
    version: str
    may_download: bool

    @classmethod
    def find(cls, model: Any, needed_by: str, may_download: bool = True) -> Pretrained:
        """Return the version that is on this machine, or else the hub's latest."""
        require("huggingface_hub", needed_by)
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

        # A timeout that is set to mean "never" overflows in the hub's client as it connects.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _SECONDS_OF_A_DAY)
        if not isinstance(model, (str, os.PathLike)):
            raise InputError(f"model must be a name on the hub or a folder, got {model!r:.60}.")
        folder = user_path(model)
        if folder.is_dir():
            stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in folder.iterdir()]
            return cls(str(folder.resolve()), _digest(sorted(stamps)), False)
        with _failing(str(model)):
            config = try_to_load_from_cache(str(model), "config.json")
            if not isinstance(config, str):
                if not may_download:
                    raise InputError(f"A model file asks to download {model}. {HOW_TO_ALLOW}")
                config = hf_hub_download(str(model), "config.json")
        return cls(str(model), Path(config).parent.name, may_download)

    def load(self, kind: str, **options: Any) -> Any:
        """Return a new object of a transformers class such as ``AutoModel``."""
        require("transformers", f"Loading {self.name}")
        import transformers

        with _failing(self.name), _quiet(), _one_download():
            return getattr(transformers, kind).from_pretrained(self.name, **self._where, **options)

    def file(self, name: str) -> Path | None:
        """Return one of the model's files, or None if it has none of that name."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        if Path(self.name).is_absolute():
            return path if (path := Path(self.name, name)).is_file() else None
        with _failing(self.name):
            known = try_to_load_from_cache(self.name, name, revision=self.version)
            if known is not None:  # The cache also remembers what is missing.
                return Path(known) if isinstance(known, str) else None
            where = {"revision": self.version, "local_files_only": not self.may_download}
            try:
                return Path(hf_hub_download(self.name, name, **where))  # type: ignore[call-overload]
            except RemoteEntryNotFoundError:
                return None

    def text(self, name: str) -> str | None:
        """Return what one of the model's files says, or None if it has none of that name."""
        path = self.file(name)
        with _failing(self.name):
            return None if path is None else path.read_text("utf-8")

    def arrays(self) -> list[tuple[str, np.ndarray]]:
        """Return the weights with their names. The usual safetensors file needs no torch."""
        path = self.file("model.safetensors")
        with _failing(self.name):
            if path is not None:
                with safe_open(path, "numpy") as file:
                    names = file.keys()
                    if all(file.get_slice(name).get_dtype() != "BF16" for name in names):
                        return [(name, file.get_tensor(name)) for name in names]
            state = self.load("AutoModel", dtype="float32").state_dict()
            return [(name, tensor.numpy()) for name, tensor in state.items()]

    def shared(self, kind: str) -> Any:
        """Return what ``load`` does, but the same object each time."""
        with _LOADING:
            return _shared(self, kind)

    def converted(self, compute_type: str, n_layers: int | None = None) -> str:
        """Return the cached folder of the model in CTranslate2's format, cut to some layers."""
        import ctranslate2

        key = [self.name, self.version, compute_type, n_layers, ctranslate2.__version__]
        folder = cache_folder("models") / _digest(key)
        if folder.exists():
            return str(folder)
        pretrained = self

        class Converter(ctranslate2.converters.TransformersConverter):
            def load_model(self, model_class: Any, name: str, **options: Any) -> Any:
                cut = {} if n_layers is None else {"num_hidden_layers": n_layers}
                return pretrained.load(model_class.__name__, dtype="float32", **cut)

            def load_tokenizer(self, *arguments: Any, **options: Any) -> Any:
                tokenizer = pretrained.load("AutoTokenizer")
                # M2M100's tokenizer may leave its language tokens out of its vocabulary.
                tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())), True)
                return tokenizer

        with _failing(self.name):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _LOADING, FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    draft = folder.with_suffix(".part")
                    shutil.rmtree(draft, ignore_errors=True)
                    converter = Converter(self.name, revision=self._where.get("revision"))
                    converter.convert(str(draft), quantization=compute_type)
                    draft.rename(folder)
        return str(folder)

    @property
    def _where(self) -> dict[str, Any]:
        revision = {} if Path(self.name).is_absolute() else {"revision": self.version}
        return revision | {"local_files_only": not self.may_download, "trust_remote_code": False}


def chosen_gpu(device: str, n_gpus: int) -> int | None:
    """Return the number of the GPU that a ``device`` parameter means, if this machine has it."""
    kind, _, index = str(device).partition(":")
    if kind not in ("auto", "cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:1'; got {device!r}.")
    return None if kind == "cpu" or int(index or 0) >= n_gpus else int(index or 0)


def open_engine(make: Callable[..., Any], try_out: Callable[[Any], Any], device: str) -> Any:
    """Return a CTranslate2 engine that has run once. A missing GPU gives the CPU.

    So does, for "auto", a GPU that it cannot use: it needs other CUDA libraries than torch has.
    """
    import ctranslate2

    gpu = chosen_gpu(device, ctranslate2.get_cuda_device_count())
    if gpu is not None:
        try:
            try_out(engine := make(device="cuda", device_index=gpu))
            return engine
        except (RuntimeError, ValueError) as error:
            if device != "auto":
                raise InputError(f"CTranslate2 cannot run on {device!r} here: {error}.") from None
    try_out(engine := make(device="cpu"))
    return engine


@lru_cache(maxsize=16)
def _shared(pretrained: Pretrained, kind: str) -> Any:
    return pretrained.load(kind)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


@contextmanager
def _failing(name: str) -> Iterator[None]:
    try:
        yield
    except CrossluError, MemoryError:
        raise
    except Exception as error:  # The hub, its client and the loaders each have their own kinds.
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"Cannot load the model {name}: check its name and the network, or give a folder "
            f"that holds it. ({reason})"
        ) from error


@contextmanager
def _one_download() -> Iterator[None]:
    """Keep transformers from also fetching a converted copy of weights that come as ``.bin``."""
    with _LOADING:
        is_ours = _NO_COPY not in os.environ
        os.environ.setdefault(_NO_COPY, "1")
        try:
            yield
        finally:
            if is_ours:
                del os.environ[_NO_COPY]


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back the report of unused weights, and the bar for loading them."""
    from transformers.utils import logging

    with _LOADING:
        verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if had_bars:
                logging.enable_progress_bar()
