"""Helpers that are no part of the course: checks of input, threads, and formulas."""
