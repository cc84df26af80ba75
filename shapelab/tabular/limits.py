"""Guards against files that are too large, or broken."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MOST_BYTES = 2**29  # of a file
MOST_UNPACKED = 2**27  # bytes inside a zip archive or an Excel workbook
MOST_PIXELS = 64_000_000
MOST_CELLS = 20_000_000  # of a worksheet


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a broken binary file into a ValueError."""
    try:
        yield
    except (ValueError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"cannot be read as {kind}: {error}") from error


def open_archive(path: Path) -> zipfile.ZipFile:
    """A zip archive, unless it unpacks to more than the limit."""
    archive = zipfile.ZipFile(path)
    if (size := sum(entry.file_size for entry in archive.infolist())) > MOST_UNPACKED:
        archive.close()
        raise ValueError(
            f"unpacks to {size / 2**20:,.0f} MiB, above the limit of {MOST_UNPACKED // 2**20} MiB"
        )
    return archive
