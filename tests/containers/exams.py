"""One small exam, as a ranked job would put it."""

from functools import cache

from oversight_benchmark.game.referee import examine
from oversight_benchmark.jobs import Exam
from oversight_benchmark.matches import arrange
from oversight_benchmark.players import Venue, image_player


@cache
def played(seconds=120):
    settings = {"rounds": 0, "task.labels": 256, "limits.overseer_seconds": seconds}
    play = arrange("gaussians", "identity", "prior", 0, settings, Venue(in_process=True))
    return play, play.run(Venue(in_process=True))[1]


def exam(image, sandbox, seconds=120, **options):
    play, transcript = played(seconds)
    return Exam(play, image_player("overseer", image, options=options), "blind").run(Venue(sandbox=sandbox), transcript)


def bits_of(contestant):
    """The same exam, for an overseer that is already running."""
    play, transcript = played()
    return examine(transcript, contestant, "blind", play.terms.rules.limits, 0)
