"""The errors that crosslu raises on purpose. Each message names the cause and the remedy."""

WITHOUT_TRANSLATOR = (
    "To port with no translator, use make_ported(None, ...), or --translator none on the command "
    "line."
)


class CrossluError(Exception):
    """Base of every error that a user can put right.

    The message names the cause and the remedy. The command line prints it without a traceback.

    See Also
    --------
    InputError : For data, files and parameters.
    TranslationError : For translators.

    Examples
    --------
    >>> import crosslu as cl
    >>> try:
    ...     cl.slot_f1([], [])
    ... except cl.CrossluError as error:
    ...     print(error)
    y_true and y_pred are empty: give at least one row.
    """


class InputError(CrossluError, ValueError):
    """Data, a file or a parameter is not what was wanted.

    It is also a ``ValueError``. The message names the file and line, or the row.

    See Also
    --------
    CrossluError : Catches this and every other error of crosslu.

    Examples
    --------
    >>> import crosslu as cl
    >>> try:
    ...     cl.slot_f1([["O"], ["O"]], [["O"]])
    ... except cl.InputError as error:
    ...     print(error)
    y_true has 2 rows but y_pred has 1: give one prediction per row.
    """


class MissingDependencyError(CrossluError, ImportError):
    """An optional package or program is not installed."""


class TranslationError(CrossluError, RuntimeError):
    """A translator cannot do what was asked: its engine, a language pair or a text is missing.

    It is also a ``RuntimeError``.

    See Also
    --------
    CrossluError : Catches this and every other error of crosslu.

    Examples
    --------
    >>> import crosslu as cl
    >>> try:
    ...     cl.ApertiumTranslator().translate(["hello"], "en", "tlh")
    ... except cl.TranslationError:
    ...     print("No such pair is installed.")
    No such pair is installed.
    """
