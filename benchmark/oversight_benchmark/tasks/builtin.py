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
#: The tasks in which no row says anything about another row's secret. Only their exams may share a container.
GENERATED = {"gaussians", "cramped", "bios", "stamps", "stories"}
