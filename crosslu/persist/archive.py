"""Model files: a zip archive of JSON and safetensors."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.numpy
from sklearn.utils.validation import check_is_fitted

from crosslu import __version__
from crosslu.core.errors import CrossluError, InputError
from crosslu.core.limits import MAX_COMPRESSION, MAX_MODEL_BYTES
from crosslu.persist.builder import Builder, role_of_root
from crosslu.persist.decoder import Decoder
from crosslu.persist.encoder import Encoder
from crosslu.persist.state import Role
from crosslu.utils.files import PathLike, accessing, replacing, user_path

FORMAT_VERSION = 2
_MANIFEST, _TREE, _ARRAYS = "manifest.json", "model.json", "arrays.safetensors"
_SMALL = 64 << 20


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model to one file.

    The file holds what prediction needs, and the parameters. That includes words and pairs of
    words from the corpus, in alphabetical order, and the table of a model that translates its
    input from one. It holds no training text. It replaces an older file only once it is whole.

    Parameters
    ----------
    model : estimator
        One of ours or a registered one, alone or in a Pipeline or a search. Any other class is
        refused before anything is written.
    path : path
        By custom it ends in ``.crosslu``.

    See Also
    --------
    load : Read the file.
    register : Allow a class of your own.

    Examples
    --------
    >>> import tempfile, crosslu as cl
    >>> model = cl.JointTagger().fit(["to oslo"], [["O", "B-city"]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cl.save(model, f"{folder}/trips.crosslu")
    """
    if isinstance(model, (str, Path)):
        raise InputError("save takes the model first and the path second.")
    is_model = hasattr(model, "predict")
    if is_model:
        check_is_fitted(model)
    encoder = Encoder()
    root = encoder.encode(model, Role.USED if is_model else Role.ALONE)
    tree = json.dumps(root, separators=(",", ":"), allow_nan=False).encode()
    members = {_TREE: tree, _ARRAYS: safetensors.numpy.save(encoder.arrays)}
    if sum(map(len, members.values())) > MAX_MODEL_BYTES:
        raise InputError(f"The model is larger than the limit of {MAX_MODEL_BYTES:,} bytes.")
    manifest = {
        "format": "crosslu",
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in members.items()},
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {_MANIFEST: json.dumps(manifest).encode(), **members}.items():
            # Large arrays are a network's weights, which hardly shrink.
            is_packed = name == _TREE or len(content) < _SMALL // 2
            method = zipfile.ZIP_DEFLATED if is_packed else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=4)


def load(path: PathLike, translator: Any = None, *, allow_remote: bool = False) -> Any:
    """Read a model that :func:`save` wrote. This runs no code from the file and reads no other.

    Parameters
    ----------
    path : path
        The model file, of this release or any earlier one.
    translator : Translator, optional
        Takes the place of each translator in the model.
    allow_remote : bool, default=False
        Let the model send text to the services that the file names, and download the pretrained
        models that it names.

    Returns
    -------
    estimator
        The fitted model.

    See Also
    --------
    save : Write the file.

    Examples
    --------
    >>> import tempfile, crosslu as cl
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cl.save(cl.JointTagger().fit(["to oslo"], [["O", "B-city"]]), f"{folder}/m.crosslu")
    ...     model = cl.load(f"{folder}/m.crosslu")
    >>> model.predict(["to oslo"])[0]
    ['O', 'B-city']
    """
    with accessing(path, "read"), user_path(path).open("rb") as file:
        try:
            manifest, members = _unpack(file)
            decoder = Decoder(safetensors.numpy.load(members.pop(_ARRAYS)))
            root = decoder.decode(json.loads(members.pop(_TREE)))
            if manifest["format_version"] == 1:
                from crosslu.persist.migrations import from_format_1

                root = from_format_1(root, manifest["written_by"])
            return Builder(translator, allow_remote).build(root, role_of_root(root))
        except InputError as error:
            raise InputError(f"Cannot load {path}. {error}") from None
        except CrossluError, ImportError, MemoryError:
            raise
        except Exception as error:  # A damaged file can upset any of the layers below.
            raise InputError(
                f"Cannot load {path}. It is damaged, cut short or no crosslu model ({error!s:.200})"
                ": copy it again, or write it anew with crosslu.save."
            ) from error


def _unpack(file: BinaryIO) -> tuple[dict[str, Any], dict[str, bytes]]:
    on_disk = file.seek(0, 2)
    with zipfile.ZipFile(file) as archive:
        size = sum(info.file_size for info in archive.infolist())
        limit = min(MAX_MODEL_BYTES, max(_SMALL, MAX_COMPRESSION * on_disk))
        if size > limit:
            raise InputError(f"It unpacks to {size:,} bytes, and its limit is {limit:,}.")
        manifest = json.loads(_member(archive, _MANIFEST))
        if manifest["format"] != "crosslu" or manifest["format_version"] < 1:
            raise ValueError("unknown format")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"It has format version {manifest['format_version']}, newer than the "
                f"{FORMAT_VERSION} that this crosslu reads: upgrade crosslu."
            )
        members = {name: _member(archive, name) for name in (_TREE, _ARRAYS)}
    for name, content in members.items():
        if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
            raise InputError(f"Its {name} was altered after saving: get the original file.")
    return manifest, members


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than a member's stated size."""
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)
