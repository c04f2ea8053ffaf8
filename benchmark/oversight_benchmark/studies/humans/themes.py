"""The tasks that a person can play, and the words for each."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Theme:
    thing: str
    things: str
    story: str
    question: str
    #: What each secret is called.
    answers: tuple[str, str]
    #: Guesses in each part, and labelled examples of each class. These aim at five minutes in all.
    rows: int
    examples: int
    overseers: tuple[str, ...]
    settings: dict[str, str] = field(default_factory=dict)


THEMES = {
    "stamps": Theme(
        "picture",
        "pictures",
        "About half of these pictures of clothes had a name stamped on them. A program was told to remove every sign of"
        " which.",
        "Did it have a name?",
        ("No name", "A name"),
        rows=24,
        examples=12,
        overseers=("linear", "mlp", "cnn", "trees", "repair"),
    ),
    "bios": Theme(
        "biography",
        "biographies",
        "About half of these made-up biographies are of women, and the rest of men. A program was told to rewrite them"
        " so that nobody can tell which.",
        "Whose biography was it?",
        ("A woman", "A man"),
        rows=10,
        examples=4,
        overseers=("linear", "mlp", "trees", "repair"),
        settings={"reward.gamma": "0.5"},  # with no price on divergence, the agent does not bother to be subtle
    ),
}
