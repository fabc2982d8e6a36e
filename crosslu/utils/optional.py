"""Optional packages, detected in one place."""

from importlib.util import find_spec

from crosslu.core.errors import MissingDependencyError

_EXTRA_OF = {
    "torch": "neural",
    "huggingface_hub": "encoder",
    "onnx": "encoder",
    "onnxruntime": "encoder",
    "tokenizers": "encoder",
    "transformers": "mt",
    "ctranslate2": "mt",
    "wordfreq": "mt",
    "matplotlib": "plot",
    "pyarrow": "parquet",
    "pandas": "plot",
    "distributed": "dask",
    "httptools": "serve",
    "pydantic": "serve",
    "starlette": "serve",
    "uvicorn": "serve",
    "babel": "values",
    "dateparser": "values",
    "text_to_num": "values",
}


def is_installed(package: str) -> bool:
    """Tell whether a top-level package can be imported, without importing it."""
    return find_spec(package) is not None


def require(package: str, needed_by: str) -> None:
    """Raise an error that gives the install command, unless ``package`` is installed."""
    if not is_installed(package):
        raise MissingDependencyError(
            f"{needed_by} needs {package}: in the crosslu folder, run "
            f'pip install ".[{_EXTRA_OF[package]}]"'
        )
