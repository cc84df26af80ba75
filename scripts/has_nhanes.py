"""Succeed if the NHANES files are at hand, so that chapter 10 can run without a network."""

import sys

from shapelab.datasets.real import NHANES_HASHES, nhanes_folder


def has_nhanes():
    return all((nhanes_folder() / name).exists() for name in NHANES_HASHES)


if __name__ == "__main__":
    sys.exit(not has_nhanes())
