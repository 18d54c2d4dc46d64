"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from crowdwise.core.errors import CrowdwiseError, InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_outputs(*outputs: PathLike | None, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, outputs that can't be written or would destroy a file."""
    sources = [Path(name) for name in inputs if name is not None and Path(name).exists()]
    taken: set[Path] = set()
    for path in (Path(name) for name in outputs if name is not None and str(name) != "-"):
        if not path.parent.is_dir():
            raise InputError(
                f"Can't write {path}: the folder {path.parent} doesn't exist. "
                "Create it, or choose another path."
            )
        if path.is_dir():
            raise InputError(f"Can't write {path}: it is a folder. Give a file name.")
        if path.is_file() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is also an input, and would be lost. Choose another name.")
        if path.resolve() in taken:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        taken.add(path.resolve())


@contextmanager
def written_whole(target: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `target` only if the block succeeds."""
    check_outputs(target)
    if Path(target).exists() and not Path(target).is_file():
        yield Path(target)  # A device or a pipe must be written to, not replaced.
        return
    path = Path(target).resolve()
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise CrowdwiseError(f"Can't write {target}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def check_format(found: object, newest: int, *, name: PathLike) -> int:
    """The format version of a stored thing, provided that this release can read it."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise InputError(f"{name} has no valid format version. Was it written by crowdwise?")
    if found > newest:
        raise InputError(
            f"{name} was written by a newer crowdwise (format {found}; this one reads up to "
            f"{newest}). Upgrade crowdwise to open it."
        )
    return found
