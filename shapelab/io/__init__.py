"""Reading the files that people have, and writing results. The rules are in docs/formats.md."""

from .masks import trace
from .readers import read_landmarks, read_outlines
from .writers import write_table, write_tps

__all__ = ["read_landmarks", "read_outlines", "trace", "write_table", "write_tps"]
