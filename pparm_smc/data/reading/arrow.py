"""Arrow's arrays and kernels, without two imports that would each take as long as a small job.

Arrow's own conversions from and to Python import pandas. `pyarrow.compute`, which methods such as
`take` and `cast` import too, builds a documented wrapper for each of some 300 kernels. So the code
that reads text calls the kernels by name, from the module beneath it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import _compute

from pparm_smc.util.arrays import Integers, offsets_of

Texts = Any  # an Arrow array of large strings, without nulls


def compute(kernel: str, *arrays: Any, **options: Any) -> Any:
    """As `pyarrow.compute.<kernel>(*arrays, **options)`."""
    kind = _compute.get_function(kernel)._doc.options_class if options else None
    return _compute.call_function(kernel, arrays, kind and getattr(_compute, kind)(**options))


def flags(kernel: str, *arrays: Any, **options: Any) -> NDArray[np.bool_]:
    """The result of a kernel that gives truth values."""
    truths = compute(kernel, *arrays, **options)
    bits = np.unpackbits(np.frombuffer(truths.buffers()[1] or b"", np.uint8), bitorder="little")
    return bits[truths.offset : truths.offset + len(truths)].view(bool)


def take(texts: Texts, places: Integers) -> Texts:
    return compute("array_take", texts, to_arrow(places))


def encoded(values: Any) -> tuple[Integers, Any]:
    """A code for each value, in order of first appearance, and the value of each code."""
    found = compute("dictionary_encode", values)
    return to_numpy(found.indices), found.dictionary


def sizes(texts: Texts) -> Integers:
    """In bytes."""
    offsets = np.frombuffer(texts.buffers()[1] or b"", np.int64)
    return np.diff(offsets[texts.offset : texts.offset + len(texts) + 1])


def are_bare(texts: Texts) -> bool:
    """True only if all are ASCII, without blanks or the signs that come before the comma."""
    data = np.frombuffer(texts.buffers()[2] or b"", np.int8)
    return bool(data.min(initial=ord(",")) >= ord(","))


def to_arrow(values: Integers) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def to_numpy(numbers: Any) -> NDArray[Any]:
    return np.from_dlpack(numbers) if len(numbers) else np.zeros(0, np.int32)


def to_texts(values: Sequence[str]) -> Texts:
    data = list(map(str.encode, values))
    offsets = offsets_of(np.fromiter(map(len, data), np.int64, len(data)))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(data))]
    return pa.Array.from_buffers(pa.large_string(), len(data), buffers)
