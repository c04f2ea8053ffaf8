"""Tasks: where rows and their secrets come from."""

from .base import Task
from .builtin import TASKS
from .catalogue import Settings, TaskChoice, choose_task

__all__ = ["TASKS", "Settings", "Task", "TaskChoice", "choose_task"]
