"""Runs a tidemark merge on the executors of a Spark cluster, with one commit at the end."""

from tidemark_spark._driver import merge
from tidemark_spark._process import MergeError
from tidemark_spark._submit import main

__all__ = ["MergeError", "main", "merge"]
