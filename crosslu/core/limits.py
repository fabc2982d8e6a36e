"""Sizes beyond which input is refused."""

MAX_TOKENS = 100_000
"""Tokens in one utterance."""

MAX_LABELS = 4_096
"""Distinct tags in one model."""
