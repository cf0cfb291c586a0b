"""Prediction on Ray Data. Only `on_ray` loads Ray, which is an optional extra."""

from cilner.cluster.predicting import on_ray

__all__ = ["on_ray"]
