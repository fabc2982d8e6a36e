"""HTTP on Uvicorn's quick parser, which by itself takes headers of any size."""

from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 1 << 16


class BoundedProtocol(HttpToolsProtocol):
    """Refuses a client that keeps sending what neither ends the headers nor is a body."""

    _n_pending = 0

    def data_received(self, data: Any) -> None:
        self._n_pending += len(data)
        super().data_received(data)
        if self._n_pending > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._n_pending = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._n_pending = 0
        super().on_body(body)
