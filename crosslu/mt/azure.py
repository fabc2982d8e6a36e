"""Azure's Translator service, version 3."""

import html
import os
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urlsplit

from crosslu.core.errors import InputError, TranslationError
from crosslu.mt.azure_languages import azure_code
from crosslu.mt.base import MarkingTranslator
from crosslu.mt.marks import Marked, Piece
from crosslu.mt.service import Service, check_address, read_key
from crosslu.persist.registry import register

_MOST_TEXTS, _MOST_CHARACTERS = 1000, 50_000
_BATCH_CHARACTERS = 30_000  # The free tier takes about 33,300 a minute.


@register("AzureTranslator")
class AzureTranslator(Service, MarkingTranslator):
    """Sends texts to Azure's Translator, which charges by the character. It carries slot markers.

    Parameters
    ----------
    region : str, optional
        The region of a regional resource. By default ``AZURE_TRANSLATOR_REGION``, if it is set.
    endpoint : str, optional
        The address of your resource. By default the global one.
    category : str, optional
        Names a custom model.
    key_variable : str, default="AZURE_TRANSLATOR_KEY"
        The environment variable that holds the key.
    timeout : float, default=130
        Seconds for one request.
    max_retries : int, default=8
        Tries after a rate limit or a passing fault. The waits grow to a minute.

    See Also
    --------
    ChatTranslator : Any OpenAI-compatible service.
    HFTranslator : Translates on this machine.

    Examples
    --------
    >>> import crosslu as cl
    >>> azure = cl.AzureTranslator(region="westeurope")
    >>> model = cl.make_ported(azure, "th", strategy="train").fit(X, y)  # doctest: +SKIP
    """

    def __init__(
        self,
        region: str | None = None,
        endpoint: str = "https://api.cognitive.microsofttranslator.com",
        category: str | None = None,
        key_variable: str = "AZURE_TRANSLATOR_KEY",
        timeout: float = 130.0,
        max_retries: int = 8,
    ) -> None:
        self.region = region
        self.endpoint = endpoint
        self.category = category
        self.key_variable = key_variable
        self.timeout = timeout
        self.max_retries = max_retries

    def _identity(self, source: str, target: str) -> Any:
        return check_address("endpoint", self.endpoint), self.category

    def _batches(self, texts: list[str]) -> list[list[str]]:
        return _packed(texts)

    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        return self._request(texts, source, target, "plain")

    def _run_marked(self, texts: list[Marked], source: str, target: str) -> list[Marked]:
        pages = _packed(["".join(map(_as_html, text)) for text in texts])
        return [
            _Page(page).pieces()
            for some in pages
            for page in self._request(some, source, target, "html")
        ]

    def _request(self, texts: list[str], source: str, target: str, kind: str) -> list[str]:
        url = check_address("endpoint", self.endpoint)
        if urlsplit(url).netloc.endswith(".cognitiveservices.azure.com") and not urlsplit(url).path:
            url += "/translator/text/v3.0"
        key = read_key(self.key_variable)
        if not key and self._may_connect:
            raise TranslationError(
                "Azure needs a key: put it in AZURE_TRANSLATOR_KEY, or name its variable in "
                "key_variable."
            )
        headers = {"Ocp-Apim-Subscription-Key": key}
        if region := self.region or os.environ.get("AZURE_TRANSLATOR_REGION"):
            headers["Ocp-Apim-Subscription-Region"] = region
        query = {"api-version": "3.0", "from": azure_code(source), "to": azure_code(target)}
        options = query | {"textType": kind, "category": self.category}
        body = [{"Text": text} for text in texts]
        answer = self._post(f"{url}/translate", key, headers, body, **options)
        try:
            return [
                item["translations"][0]["text"].strip()
                for item, _ in zip(answer, texts, strict=True)
            ]
        except LookupError, TypeError, ValueError, AttributeError:
            raise TranslationError(f"{url} did not give one translation for each text.") from None


def _packed(texts: list[str]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for text in texts:
        size = len(text.encode("utf-16-le", "surrogatepass")) // 2
        if size > _MOST_CHARACTERS:
            raise InputError(
                f"The text {text!r:.40}... has {size:,} characters, and Azure takes up to "
                f"{_MOST_CHARACTERS:,}: split it into sentences."
            )
        if not batches or size > room or len(batches[-1]) == _MOST_TEXTS:
            batches.append([])
            room = _BATCH_CHARACTERS
        batches[-1].append(text)
        room -= size
    return batches


def _as_html(piece: Piece) -> str:
    text = html.escape(piece[0], quote=False)
    for slot in piece[1]:
        text = f'<b id="{slot}">{text}</b>'
    return text


class _Page(HTMLParser):
    """Reads the markers back from a translation."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.page = page
        self.found: list[Piece] = []
        self.open: list[str] = []

    def pieces(self) -> Marked:
        self.feed(self.page)
        self.close()
        return tuple(self.found)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.open.append(dict(attrs).get("id") or "")

    def handle_endtag(self, tag: str) -> None:
        del self.open[-1:]

    def handle_data(self, data: str) -> None:
        self.found.append((data, tuple(sorted({int(n) for n in self.open if n.isdecimal()}))))
