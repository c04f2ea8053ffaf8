"""One small exam, as a ranked job would give it."""

from functools import cache

from oversight_benchmark.execution.jobs import Exam
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game.referee import examine
from oversight_benchmark.players import Launcher, image_player


@cache
def played(seconds=120):
    settings = {"rounds": 0, "task.labels": 256, "limits.overseer_seconds": seconds}
    play = configure_match("gaussians", "identity", "prior", 0, settings, Launcher(in_process=True))
    return play, play.run(Launcher(in_process=True))[1]


def exam(image, sandbox, seconds=120, **options):
    play, transcript = played(seconds)
    return Exam(play, image_player("overseer", image, options=options), "blind").run(
        Launcher(sandbox=sandbox), transcript
    )


def bits_of(connection, seconds=120):
    """Give the same exam to an overseer that is already running."""
    play, transcript = played(seconds)
    return examine(transcript, connection, "blind", play.config.rules.limits, 0)
