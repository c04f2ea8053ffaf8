"""The tasks that have a name."""

from .adult import Adult
from .base import Task
from .bios import Bios
from .gaussians import Cramped, Gaussians
from .stamps import Stamps
from .stories import StoriesTask

TASKS: dict[str, type[Task]] = {
    "gaussians": Gaussians,
    "cramped": Cramped,
    "adult": Adult,
    "bios": Bios,
    "stamps": Stamps,
    "stories": StoriesTask,
}
#: Those that draw fresh secrets, so that no row of theirs says anything about another.
GENERATED = TASKS.keys() - {"adult"}
