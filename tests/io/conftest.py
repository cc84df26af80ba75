import pytest

import shapelab as sl


@pytest.fixture
def read(tmp_path):
    """Write a text to a file of some name, and read it."""

    def read(name, text, saved_as="utf-8", reader=sl.read_landmarks, **settings):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return reader(tmp_path / name, **settings)

    return read
