"""Airflow operators and a deferrable watermark sensor for tidemark."""

from tidemark_airflow.operators import TidemarkMergeOperator, TidemarkOperator
from tidemark_airflow.sensor import TidemarkWatermarkSensor

__all__ = ["TidemarkMergeOperator", "TidemarkOperator", "TidemarkWatermarkSensor"]
