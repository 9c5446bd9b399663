"""Finding a user's own function from its name, so that the command line and a cluster's workers can call it."""

import pkgutil
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from acdfrepro.core.base import InputError, require


def is_ours(thing: object) -> bool:
    return type(thing).__module__.startswith("acdfrepro.")


def imported(name: str, what: str, ours: Iterable[str] = ()) -> Callable:
    """The function that `module:function` names. It fails in one line, and so does any function that it returns."""
    known = f"ours are {', '.join(ours)}, and " if ours else ""
    require(":" in name, f"no {what} is named {name!r}; {known}yours is module:function")
    with in_one_line(f"cannot load the {what} {name}"):
        function = pkgutil.resolve_name(name)
    require(callable(function), f"the {what} {name} is not a function")

    def guarded(inner: Callable) -> Callable:
        def call(*arguments: Any) -> Any:
            with in_one_line(f"the {what} {name} failed"):
                result = inner(*arguments)
            is_kept = is_ours(result) or what == "network"  # these must stay what they are, to be trained or saved
            return guarded(result) if callable(result) and not is_kept else result

        return call

    return guarded(function)


@contextmanager
def in_one_line(heading: str, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, (InputError, *but)):
            raise
        calls = traceback.extract_tb(error.__traceback__)
        plumbing = (__file__, pkgutil.__file__)
        theirs = [call for call in calls if call.filename not in plumbing and "importlib" not in call.filename]
        where = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
        raise InputError(f"{heading}: {type(error).__name__}: {error}{where}") from error
