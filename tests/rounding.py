"""Compares answers as the manual promises: to within 1e-5.

A loaded model keeps what it has computed, so a second call multiplies matrices of other shapes.
With several threads, their sums round differently.
"""

from dataclasses import dataclass

import pytest
from pydantic import BaseModel


def about(expected):
    """Equal to the same lists, dicts and records, whatever the rounding of their floats."""
    match expected:
        case float():
            return pytest.approx(expected, abs=1e-5)
        case list() | tuple():
            return type(expected)(map(about, expected))
        case dict():
            return {key: about(value) for key, value in expected.items()}
        case BaseModel():
            return _Record(about(dict(expected)))
    return expected


@dataclass
class _Record:
    fields: dict

    def __eq__(self, other):
        return isinstance(other, BaseModel) and dict(other) == self.fields
