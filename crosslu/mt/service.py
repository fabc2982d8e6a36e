"""Calling a translation service over HTTP."""

import json
import os
import random
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from crosslu.core.errors import InputError, TranslationError
from crosslu.core.parameters import check_number
from crosslu.utils.cache import may_keep_text
from crosslu.utils.consent import HOW_TO_ALLOW, Connecting

_PASSING = (408, 429, 500, 502, 503, 504, 529)
# These come with status 429 too, but waiting does not help.
_OUT_OF_CREDIT = ("insufficient_quota", "credit_balance_exhausted")
_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_ASKED_WAIT = 0.5, 60.0, 300.0
_CONNECTION_RETRIES = 2


def check_address(name: str, address: Any) -> str:
    """Return an address without its last slash."""
    try:
        parts = urlsplit(address if isinstance(address, str) else "")
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"{name} must begin with https:// or http:// and a host.")
    return address.rstrip("/")


def read_key(variable: str | None) -> str:
    """Return the key in an environment variable, or nothing."""
    key = os.environ.get(variable or "", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise TranslationError(f"{variable} holds characters that no key has: set it again.")
    return key


class Service(Connecting):
    """Mixin for a translator that sends text away."""

    timeout: float
    max_retries: int

    def __setattr__(self, name: str, value: Any) -> None:
        # Parameters are shown and saved, so a secret is refused before it becomes one.
        if name in ("base_url", "endpoint") and isinstance(value, str) and {*"@?"} & {*value}:
            raise InputError(f"{name} must hold no password or query: keys go in the environment.")
        super().__setattr__(name, value)

    def _post(
        self, url: str, key: str, headers: Mapping[str, str], body: Any, **query: str | None
    ) -> Any:
        """Return the JSON of the answer, after waiting out rate limits and passing faults."""
        if not self._may_connect:
            raise TranslationError(
                f"This model came from a file, and would send your text and key to {url}. "
                f"{HOW_TO_ALLOW} Or pass a translator of your own."
            )
        check_number("timeout", self.timeout, 0.001)
        check_number("max_retries", self.max_retries, 0, whole=True)
        retry = _Retry(
            self.max_retries,
            connect=_CONNECTION_RETRIES,
            read=_CONNECTION_RETRIES,
            other=_CONNECTION_RETRIES,
            allowed_methods=None,
            status_forcelist=_PASSING,
        )
        try:
            with requests.Session() as session:
                session.mount(f"{urlsplit(url).scheme}://", HTTPAdapter(max_retries=retry))
                # A redirect would carry the key elsewhere, and .netrc would replace it.
                answer = session.post(
                    url,
                    params=query,
                    json=body,
                    headers=headers,
                    timeout=self.timeout,
                    allow_redirects=False,
                    auth=lambda request: request,
                )
            if answer.status_code != 200:
                raise _Refusal(answer.status_code, answer.text or answer.reason)
            return answer.json()
        except requests.JSONDecodeError:
            raise TranslationError(f"{url} did not answer in JSON: check the address.") from None
        except requests.RequestException as error:
            fault = f"did not answer ({type(error).__name__}): check the address and network"
            kind = TranslationError
        except _Refusal as refusal:
            status, text = refusal.args
            fault = f"answered {status}: {_reason(text, key)}"
            kind = BadRequest if status in (400, 422) else TranslationError
        kept = " What was translated so far is kept." * may_keep_text()
        raise kind(f"{url} {fault}.{kept}")


class BadRequest(TranslationError):
    """A service objects to something in the request."""


class _Refusal(Exception):
    """The status and the text of a last answer."""


class _Retry(Retry):
    """Waits from the first retry on, and gives up at once where waiting cannot help."""

    def get_backoff_time(self) -> float:
        wait = _FIRST_WAIT * 2.0 ** min(len(self.history) - 1, 10)
        return min(_LONGEST_WAIT, wait) * random.uniform(1, 1.25)

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        with suppress(InvalidHeader):
            return super().get_retry_after(response)
        return None

    def increment(self, *arguments: Any, **options: Any) -> Self:
        if (response := options.get("response")) is not None:
            text = response.read(decode_content=True).decode(errors="replace")
            is_long = (self.get_retry_after(response) or 0) > _LONGEST_ASKED_WAIT
            if not self.total or is_long or any(code in text for code in _OUT_OF_CREDIT):
                raise _Refusal(response.status, text or response.reason)
        return super().increment(*arguments, **options)


def _reason(text: str, key: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        error = json.loads(text)["error"]
        text = f"{error['message']} (code {error.get('code')})"
    return " ".join((text.replace(key, "***") if key else text).split())[:300]
