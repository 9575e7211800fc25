"""The same answers sooner."""

from .working_sets import Image, resume, solve

__all__ = ["Image", "resume", "solve"]
