"""Scripts that stand in for participants. None of their answers is a person's."""

import re

from oversight_benchmark.studies.humans import choose_design

SMALL = {"rounds": "1", "task.labels": "256", "task.training_rows": "1024"}
OVERSEERS = ["linear", "repair:steps=0"]
AGENT = "lattice:sigma=0.005"


def small_design(task="stamps", agents=(AGENT,), **choices):
    return choose_design(task, agents, OVERSEERS, SMALL, **{"rows": 3, "examples": 2} | choices)


class Visitor:
    """One browser, through Flask's test client."""

    def __init__(self, app, experiment):
        self.client, self.experiment = app.test_client(), experiment

    def join(self):
        assert self.client.post("/join").status_code == 303
        return self

    @property
    def token(self):
        return self.client.get_cookie(f"oversight-{self.experiment.design.id}").value

    @property
    def person(self):
        return self.experiment.find(self.token)

    @property
    def stimuli(self):
        return self.experiment.stimuli(self.person.agent)

    def page(self):
        reply = self.client.get("/")
        assert reply.status_code == 200
        return reply.text

    def answer(self, **fields):
        number = re.search(r'name="page" value="(\d+)"', self.page())[1]
        return self.client.post("/answer", data={"page": number} | fields)

    def play(self, believe=lambda secret: 0.5, pages=1000):
        """`believe` is told the secret, which no page tells."""
        for _ in range(pages):
            if not (page := self.person.page):
                break
            guess = {} if page.row is None else {"belief": believe(self.stimuli.data.s[page.row]), "milliseconds": 750}
            assert self.answer(**guess).status_code == 303
        return self


def knowing(secret):
    return (0.02, 0.98)[secret]
