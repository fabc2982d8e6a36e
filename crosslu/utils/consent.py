"""Consent to the addresses that a model file names."""

from typing import Self

HOW_TO_ALLOW = (
    "If you trust it, use load(path, allow_remote=True), or --allow-remote on the command line."
)


class Connecting:
    """Mixin for an estimator whose parameters name a service or a download.

    One that the caller made may connect. One from a model file may not, nor may its clones.
    """

    _may_connect = True

    def may_connect(self, allowed: bool = True) -> Self:
        """Give or withhold consent."""
        self._may_connect = allowed
        return self

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()  # type: ignore[misc]
        return twin if self._may_connect else twin.may_connect(False)
