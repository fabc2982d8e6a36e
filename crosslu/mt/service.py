"""Calling a translation service over HTTP."""

import os
import random
import time
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from crosslu.core.errors import InputError, TranslationError
from crosslu.core.parameters import check_number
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
        self, session: requests.Session, url: str, key: str, headers: dict[str, str], **parts: Any
    ) -> Any:
        """Return the JSON of the answer, after waiting out rate limits and passing faults."""
        if not self._may_connect:
            raise TranslationError(
                f"This model came from a file, and would send your text and key to {url}. "
                f"{HOW_TO_ALLOW} Or pass a translator of your own."
            )
        check_number("timeout", self.timeout, 0.001)
        check_number("max_retries", self.max_retries, 0, whole=True)
        for attempt in range(self.max_retries + 1):
            wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(attempt, 10)) * random.uniform(
                1, 1.25
            )
            try:
                # A redirect would carry the key elsewhere, and .netrc would replace it.
                answer = session.post(
                    url,
                    headers=headers,
                    timeout=self.timeout,
                    allow_redirects=False,
                    auth=lambda request: request,
                    **parts,
                )
                if answer.status_code == 200:
                    return answer.json()
            except requests.JSONDecodeError:
                raise TranslationError(
                    f"{url} did not answer in JSON: check the address."
                ) from None
            except requests.RequestException as error:
                fault = f"did not answer ({type(error).__name__}): check the address and network"
                is_final = attempt >= _CONNECTION_RETRIES
            else:
                fault = f"answered {answer.status_code}: {_reason(answer, key)}"
                wait = _asked_wait(answer, wait)
                is_final = answer.status_code not in _PASSING or wait > _LONGEST_ASKED_WAIT
                is_final |= any(code in answer.text for code in _OUT_OF_CREDIT)
            if is_final or attempt == self.max_retries:
                break
            time.sleep(wait)
        raise TranslationError(f"{url} {fault}. What was translated so far is kept.")


def _reason(answer: requests.Response, key: str) -> str:
    try:
        error = answer.json()["error"]
        text = f"{error['message']} (code {error.get('code')})"
    except (ValueError, TypeError, KeyError):
        text = answer.text or answer.reason
    return " ".join((text.replace(key, "***") if key else text).split())[:300]


def _asked_wait(answer: requests.Response, otherwise: float) -> float:
    try:
        return Retry().parse_retry_after(answer.headers["Retry-After"])
    except (KeyError, InvalidHeader):
        return otherwise
