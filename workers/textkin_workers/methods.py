"""The methods that the workers can run."""

from typing import Any

from textkin_schema.options.training import Family
from textkin_workers.hgat.method import HgatMethod
from textkin_workers.method import Method
from textkin_workers.pathwalk.method import PathWalkMethod

METHODS: dict[Family, Method[Any]] = {"hgat": HgatMethod(), "pathwalk": PathWalkMethod()}
