"""The process that serves a model."""

import gc
import ipaddress
import signal
import socket
import sys
import warnings
from functools import cache

import uvicorn

from crosslu.core.errors import InputError, TranslationError
from crosslu.core.parse import Parse, Slot
from crosslu.core.protocols import Model
from crosslu.core.tags import split_tag
from crosslu.serving.app import make_app
from crosslu.serving.protocol import BoundedProtocol
from crosslu.tagger.inference import parse, taggers_in, unwrap
from crosslu.transfer.translate_test import TranslateTest

_MAX_CONNECTIONS = 1_000
_SECONDS_TO_FINISH = 25


def bind(host: str, port: int) -> socket.socket:
    """Return a socket that holds an address, and takes no connections yet."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
        try:
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port."
        ) from None
    return listener


def warm_up(model: Model, lang: str | None) -> None:
    """Compile, load and start all that a first answer would wait for, in each language."""
    tagger = unwrap(model)[1]
    ported = [
        code for t in taggers_in(model) if isinstance(t, TranslateTest) for code in t.aligners_
    ]
    slots = [Slot(name, "2 x", 0, 3, 1.0) for name in {split_tag(t)[1] for t in tagger.classes_}]
    for code in dict.fromkeys([lang, *ported]):
        tagger.resolve([Parse("2 x", None, 1.0, slots)], [code], None)
        try:
            for size in (1, 20):  # A batch has kernels of its own.
                with warnings.catch_warnings(
                    action="ignore"
                ):  # The texts are not in that language.
                    parse(model, [f"Tomorrow at {hour}?" for hour in range(size)], code)
        except TranslationError as error:  # A table lacks these texts, and a service may come back.
            warnings.warn(f"A trial text in {code} failed: {error}", stacklevel=1)


def serve(
    model: Model, listener: socket.socket, lang: str | None, token: str | None, accept: float
) -> None:
    """Answer requests until SIGTERM or SIGINT, and then finish those that have begun."""
    host, port = listener.getsockname()[:2]
    is_local = ipaddress.ip_address(host).is_loopback
    if not (is_local or token):
        warnings.warn(
            f"Anyone who reaches {host} can use the model: set CROSSLU_TOKEN.", stacklevel=1
        )
    warm_up(model, lang)
    config = uvicorn.Config(
        make_app(model, lang, token, is_local, accept),
        http=BoundedProtocol,
        ws="none",
        log_level="warning",
        access_log=False,  # An address may hold the token.
        server_header=False,
        proxy_headers=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises them again when it is done.
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    gc.freeze()  # Else each full collection walks the model and all the libraries.
    listener.listen(config.backlog)
    print(f"Ready on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    # Python would keep each distinct warning, and a translator's may quote the text.
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda _, kind, file, line, *more: _note_warning(kind, file, line)
        server.run([listener])


@cache
def _note_warning(kind: type[Warning], file: str, line: int) -> None:
    print(
        f"Warning: a {kind.__name__} from {file}, line {line}. It may quote a message, so only "
        "crosslu predict shows it.",
        file=sys.stderr,
    )
