"""The task in which a real language model is the trusted writer. Importing this package does not import torch."""

from .task import StoriesTask

__all__ = ["StoriesTask"]
