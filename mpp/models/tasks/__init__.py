"""The downstream tasks."""

from mpp.models.tasks.classifier import Classifier

__all__ = ["Classifier"]
