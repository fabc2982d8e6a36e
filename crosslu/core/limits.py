"""Sizes beyond which input is refused."""

MAX_TOKENS = 100_000
"""Tokens in one utterance."""

MAX_LABELS = 4_096
"""Distinct tags in one model."""

MAX_CHARACTERS = 2_000_000
"""Characters in one utterance."""

MAX_NESTING = 100
"""Levels of nesting in a YAML corpus or a model file."""

MAX_CORPUS_BYTES = 2 << 30
"""Bytes in one corpus file."""

MAX_MODEL_BYTES = 16 << 30
"""Bytes in a model file, unpacked."""

MAX_COMPRESSION = 200
"""Unpacked size of a large model file, as a multiple of its size on disk."""

MAX_WEIGHTS = 200_000_000
"""Weights that ``all_possible_states`` may ask for."""

MAX_ALIGNED_TOKENS = 2_000
"""Tokens in an utterance that is aligned with its translation."""

MAX_PATTERN_SIZE = 50_000
"""Parts of a user's regular expression, with its counted repeats written out."""

MAX_MATCH_SECONDS = 1.0
"""For one regular expression on one utterance."""
