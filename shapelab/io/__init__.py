"""Reading the files that people have, and writing results. The rules are in docs/formats.md."""

from .readers import read_landmarks, read_outlines
from .tps import write_tps

__all__ = ["read_landmarks", "read_outlines", "write_tps"]
