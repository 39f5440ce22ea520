"""The study of Lu and Du (2017): accuracy, time and privacy of releasing ratings in batches."""

from bench.studies.svd.summary import summarise

__all__ = ["summarise"]
