"""The bodies of requests and answers, and the OpenAPI document that follows from them."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, TypeAdapter, model_validator

from crosslu import __version__
from crosslu.core.parse import Parse
from crosslu.serving.rasa import RasaParse

MAX_TEXTS = 1_000
MAX_TEXT_CHARACTERS = 10_000

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Lang = Annotated[str, Field(pattern=r"^[A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8}){0,3}$")]


class ParseRequest(BaseModel, extra="forbid", strict=True):
    """One text or several, with their language and the user's local time."""

    text: Text | None = None
    texts: Annotated[list[Text], Field(max_length=MAX_TEXTS, fail_fast=True)] | None = None
    lang: Lang | None = None
    now: datetime | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either text or texts")
        return self


class RasaRequest(BaseModel):
    """A message. Other fields, such as message_id, are ignored."""

    text: Text
    lang: Lang | None = None


class TextError(BaseModel):
    """Why one of several texts has no answer."""

    error: str


class Failure(BaseModel):
    """Why a request has no answer, in the form that Rasa uses."""

    version: str = __version__
    status: str = "failure"
    reason: str
    message: str
    code: int


def openapi(has_token: bool) -> dict[str, Any]:
    """Return the description of the server."""
    schemas: dict[str, Any] = {}

    def body(kind: Any, description: str) -> dict[str, Any]:
        adapter = TypeAdapter(kind)
        found, shared = TypeAdapter.json_schemas(
            [("", "validation", adapter)], ref_template="#/components/schemas/{model}"
        )
        schemas.update(shared.get("$defs", {}))
        content = {"application/json": {"schema": found["", "validation"]}}
        return {"description": description, "content": content}

    def post(summary: str, request: Any, answer: Any) -> dict[str, Any]:
        operation = {
            "summary": summary,
            "requestBody": body(request, "The message") | {"required": True},
            "responses": {"200": body(answer, "The answer"), "default": body(Failure, "A refusal")},
            "security": [{"bearer": []}, {"query": []}] if has_token else [],
        }
        return {"post": operation}

    paths = {
        "/parse": post("Parse a text, or several", ParseRequest, Parse | list[Parse | TextError]),
        "/model/parse": post("Parse a text as Rasa does", RasaRequest, RasaParse),
        "/health": {"get": {"responses": {"200": body(dict[str, str], "The model is ready")}}},
    }
    tokens = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "query": {"type": "apiKey", "in": "query", "name": "token"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "crosslu", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": tokens},
    }
