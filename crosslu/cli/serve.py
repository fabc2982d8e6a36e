"""``crosslu serve``."""

import os
from typing import Annotated

from typer import Option

import crosslu
from crosslu.cli.flags import Accept, AllowRemote, ModelPath, warn_of_unstated_language
from crosslu.core.errors import InputError
from crosslu.core.parameters import check_number
from crosslu.utils.optional import require


def serve(
    model: ModelPath,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 5005,
    lang: Annotated[str | None, Option(help="The language of requests that state none.")] = None,
    accept: Accept = 0.95,
    allow_remote: AllowRemote = False,
) -> None:
    """Answer over HTTP. If CROSSLU_TOKEN is set, each request must give it.

    Example: crosslu serve model.crosslu --lang es
    """
    for package in ("starlette", "uvicorn", "httptools", "pydantic"):
        require(package, "crosslu serve")
    from crosslu.serving import server

    check_number("--accept", accept, 0, 1)
    token = os.environ.get("CROSSLU_TOKEN")
    if token is not None and not ((token := token.strip()) and token.isascii()):
        raise InputError("CROSSLU_TOKEN is empty or not ASCII: set it to a secret, or unset it.")
    with server.bind(host, port) as listener:
        loaded = crosslu.load(model, allow_remote=allow_remote)
        if lang is None:
            warn_of_unstated_language(loaded)
        server.serve(loaded, listener, lang, token, accept)
