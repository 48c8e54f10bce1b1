"""Handing a user's own function to a local party process."""

import pickle
from collections.abc import Callable
from typing import Any


class Portable:
    """Pickles a function from a script or a notebook, which no other process could import."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _unpickle, (cloudpickle.dumps(self._function),)


def _unpickle(pickled: bytes) -> Portable:
    return Portable(pickle.loads(pickled))
