"""The exceptions that Lacunet raises. Each message names the cause and a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class LacunetError(Exception):
    """The base class of Lacunet's exceptions, which the command line prints without a traceback.

    Parameters
    ----------
    message : str
        The cause and a remedy.

    Examples
    --------
    >>> import lacunet
    >>> try:
    ...     lacunet.read_graph("absent.csv")
    ... except lacunet.LacunetError as error:
    ...     print(type(error).__name__)
    InputError
    """


class InputError(LacunetError, ValueError):
    """A file, object or argument is invalid. It takes the parameters of `LacunetError`, and is a `ValueError`.

    Examples
    --------
    >>> import lacunet
    >>> lacunet.read_graph([("a", "b")]).rows(["z"])
    Traceback (most recent call last):
    lacunet.core.exceptions.InputError: There is no node 'z'. Ids look like 'a'.
    """


class TooLargeError(InputError):
    """An input exceeds a stated limit, or a job would not fit in memory. It takes the parameters of `LacunetError`.

    Examples
    --------
    >>> import lacunet
    >>> issubclass(lacunet.TooLargeError, lacunet.InputError)
    True
    """


class OutputError(LacunetError, OSError):
    """A result can't be written. It takes the parameters of `LacunetError`, and is an `OSError`.

    Examples
    --------
    >>> import lacunet
    >>> embedding = lacunet.embed(lacunet.read_graph([("a", "b")]))
    >>> try:
    ...     embedding.save("absent/vectors.npz")
    ... except OSError as error:
    ...     print(type(error).__name__)
    OutputError
    """


def suggest_closest(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean …?" with the element of `choices` closest to `word`, or "" if none is close."""
    choice_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), choice_by_lowercase, n=1)
    return f" Did you mean {choice_by_lowercase[matches[0]]!r}?" if matches else ""
