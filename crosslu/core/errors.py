"""The errors that crosslu raises on purpose. Each message names the cause and the remedy."""


class CrossluError(Exception):
    """Base of every error that a user can put right."""


class InputError(CrossluError, ValueError):
    """Data, a file or a parameter is not what was wanted."""


class MissingDependencyError(CrossluError, ImportError):
    """An optional package or program is not installed."""


class TranslationError(CrossluError, RuntimeError):
    """A translator cannot do what was asked: its engine, a language pair or a text is missing."""
