"""Images and PDFs that a column of questions points to."""

from __future__ import annotations

import io
import logging
from functools import lru_cache
from pathlib import Path

from crowdwise.core.errors import InputError
from crowdwise.models.messages import Attachment

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
LARGEST_FILE = 50_000_000

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF": "application/pdf",
}


def _media_type(path: Path) -> str:
    """Told by the file's first bytes, so that nothing else is ever sent under such a name."""
    try:
        with path.open("rb") as file:
            start = file.read(12)
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Can't read {path}: {reason}. Paths start at the folder of the table of questions."
        ) from error
    if size > LARGEST_FILE:
        raise InputError(f"{path} is over {LARGEST_FILE // 10**6} MB, which no provider takes.")
    if start.startswith(b"RIFF") and start[8:] == b"WEBP":
        return "image/webp"
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    raise InputError(f"{path} is not a PNG, JPEG, GIF, WebP or PDF file. Convert it to one.")


@lru_cache(maxsize=16)
def _attachment(path: Path, kind: str, _version: int) -> Attachment:
    data = path.read_bytes()
    return Attachment(kind, data, _pages(data, path) if kind == "application/pdf" else 1)


def attachment(path: Path) -> Attachment:
    """The file, read once for all the models that are asked about it at about the same time."""
    return _attachment(path, _media_type(path), path.stat().st_mtime_ns)


def _pages(data: bytes, path: Path) -> int:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        return len(pypdf.PdfReader(io.BytesIO(data)).pages)
    except Exception as error:  # A damaged file can trip the parser anywhere.
        raise InputError(f"Can't read the PDF {path}: {error}. Export it again.") from error
