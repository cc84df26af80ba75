import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import settings

import shapelab as sl

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mice():
    return sl.datasets.mouse_vertebrae()


@pytest.fixture(scope="session")
def wings():
    return sl.datasets.mosquito_wings()


@pytest.fixture(scope="session")
def silhouettes():
    return sl.datasets.silhouettes()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
