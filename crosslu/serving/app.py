"""The routes of the server."""

import asyncio
import base64
import hashlib
import hmac
import re
from http import HTTPStatus
from importlib.resources import files

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from crosslu import __version__
from crosslu.core.errors import InputError
from crosslu.core.parse import Parse
from crosslu.core.protocols import Model
from crosslu.serving.batcher import Batcher
from crosslu.serving.rasa import as_rasa, read_payload
from crosslu.serving.schema import Failure, ParseRequest, RasaRequest, openapi
from crosslu.tagger.outcomes import Outcome

MAX_BODY_BYTES = 1 << 20
MAX_BODY_SECONDS = 10

_LOCAL_ORIGIN = re.compile(r"https?://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_RASA_REASONS = {401: "NotAuthenticated", 403: "NotAuthorized"}


def make_app(
    model: Model, lang: str | None, token: str | None, is_local: bool, accept: float = 0.95
) -> Starlette:
    """Return the ASGI application. ``lang`` is for the requests that state none."""
    batcher, description = Batcher(model, accept), openapi(bool(token))
    html = files(__package__).joinpath("page.html").read_text("utf-8")
    policy = {"Content-Security-Policy": _policy(html)}

    async def read[Body: BaseModel](request: Request, kind: type[Body]) -> Body:
        if token:
            _check_token(request, token)
        elif is_local and not _LOCAL_ORIGIN.fullmatch(
            request.headers.get("origin", "http://localhost")
        ):
            # Any site that the user visits can have the browser post to a local port.
            raise HTTPException(403, "A page of another site needs a token: set CROSSLU_TOKEN.")
        return _validated(await _body(request), kind)

    async def parse(request: Request) -> Response:
        asked = await read(request, ParseRequest)
        texts = [asked.text or ""] if asked.texts is None else asked.texts
        outcomes = await batcher.parse(texts, asked.lang or lang, asked.now)
        if asked.texts is None:
            return JSONResponse(_only(outcomes).to_dict())
        return JSONResponse(
            [o.to_dict() if isinstance(o, Parse) else {"error": str(o)} for o in outcomes]
        )

    async def rasa_parse(request: Request) -> Response:
        asked = await read(request, RasaRequest)
        if request.query_params.get("emulation_mode"):
            raise HTTPException(400, "Only Rasa's own format is served: leave out emulation_mode.")
        found = read_payload(asked.text) or _only(
            await batcher.parse([asked.text], asked.lang or lang)
        )
        return JSONResponse(as_rasa(found))

    routes = [
        Route("/parse", parse, methods=["POST"]),
        Route("/model/parse", rasa_parse, methods=["POST"]),
        Route("/health", JSONResponse({"status": "ok", "version": __version__}), methods=["GET"]),
        Route("/openapi.json", JSONResponse(description), methods=["GET"]),
        Route("/", HTMLResponse(html, headers=policy), methods=["GET"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


def _check_token(request: Request, token: str) -> None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    given = [request.query_params.get("token", ""), bearer if scheme.lower() == "bearer" else ""]
    if not any(hmac.compare_digest(each.encode(), token.encode()) for each in given):
        message = "Give the server's token as 'Authorization: Bearer TOKEN', or as ?token=TOKEN."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _body(request: Request) -> bytearray:
    body, stated = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            chunks = request.stream()
            while max(stated, len(body)) <= MAX_BODY_BYTES:
                if not (chunk := await anext(chunks, b"")):
                    return body
                body += chunk
    except TimeoutError, ClientDisconnect:
        message = f"The body did not arrive within {MAX_BODY_SECONDS} seconds."
        raise HTTPException(408, message, {"Connection": "close"}) from None
    raise HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes: split it.")


def _validated[Body: BaseModel](body: bytearray, kind: type[Body]) -> Body:
    try:
        return kind.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "The body"
        code = 413 if first["type"].endswith("too_long") else 400
        raise HTTPException(code, f"{place:.60}: {first['msg']}.") from None


def _only(outcomes: list[Outcome]) -> Parse:
    if isinstance(outcome := outcomes[0], Parse):
        return outcome
    raise HTTPException(400 if isinstance(outcome, InputError) else 502, str(outcome))


async def _refusal(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = error.status_code
    reason = _RASA_REASONS.get(code, HTTPStatus(code).phrase.replace(" ", ""))
    failure = Failure(reason=reason, message=error.detail, code=code)
    return JSONResponse(failure.model_dump(), code, error.headers)


def _policy(html: str) -> str:
    """Let the page run its own script and style, and nothing else."""
    rules = ["default-src 'none'", "connect-src 'self'", "img-src data:", "frame-ancestors 'none'"]
    for tag, code in re.findall(r"<(script|style)>(.*?)</\1>", html, re.DOTALL):
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return "; ".join(rules)
