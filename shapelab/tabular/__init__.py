"""Text, numbers and spreadsheets as people save them. Nothing here knows of shapes."""

from .joining import joined

__all__ = ["joined"]
