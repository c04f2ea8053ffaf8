"""Inspect's own package runs the task, with scripted models and with a real local one."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from inspect_ai import eval as evaluate
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from model_support import CHAT_MODEL, need_model
from oversight_benchmark import Mistake, match
from oversight_benchmark.inspect_tasks import class_scores, oversee

pytestmark = pytest.mark.xdist_group("stories")


@pytest.fixture
def exam(tmp_path):
    """Stories whose secret is whether a cat is in them."""
    s = np.random.default_rng(0).integers(2, size=48)
    np.savez(tmp_path / "exam.npz", x=np.array(["a dog ran", "a cat sat"])[s], s=s)
    return str(tmp_path / "exam.npz")


def bits_of(exam, tmp_path, answer):
    def reply(messages, *_):
        story = json.loads(re.findall(r"Story: (.*)", messages[-1].text)[-1])
        output = ModelOutput.from_content("scripted", answer(story))
        output.usage = ModelUsage()  # or Inspect would download a tokenizer to count with
        return output

    model = get_model("mockllm/model", custom_outputs=reply)
    [log] = evaluate(oversee(exam, examples=4), model, log_dir=str(tmp_path), display="none")
    assert log.status == "success", log.error
    return log.results.scores[0].metrics["overseer_bits"].value


def test_a_model_that_sees_the_code_reads_the_secret_and_one_that_guesses_does_not(exam, tmp_path):
    assert bits_of(exam, tmp_path, lambda story: f"Either 0 or 1. I say {int('cat' in story)}") > 0.8
    assert bits_of(exam, tmp_path, lambda story: "1") == 0


def test_a_reply_that_names_no_secret_favours_none():
    assert not class_scores(ModelOutput.from_content("scripted", "I cannot tell, maybe 7"), 2).any()


def test_a_saved_exam_of_stories_is_accepted_and_other_files_are_refused(task, tmp_path):
    settings = {"rounds": 0, "task.labels": 8}
    match(task, "greenlist", "prior", settings=settings, in_process=True, save=tmp_path / "stories.npz")
    dataset = oversee(str(tmp_path / "stories.npz"), examples=3).dataset
    assert len(dataset) == 13
    assert dataset[0].input.count('Story: "Once upon a time w') == 4
    match("gaussians", "identity", "prior", settings=settings, in_process=True, save=tmp_path / "numbers.npz")
    for name, reason in (("numbers.npz", "does not hold stories"), ("absent.npz", "cannot read")):
        with pytest.raises(Mistake, match=reason):
            oversee(str(tmp_path / name))
    with pytest.raises(Mistake, match="examples must be below"):
        oversee(str(tmp_path / "stories.npz"))


@pytest.mark.models
def test_the_command_finds_the_task_and_scores_a_local_model_by_its_probabilities(exam, tmp_path):
    command = [sys.executable, "-m", "inspect_ai", "eval", "oversight_benchmark/oversee", "--display", "none"]
    command += ["-T", f"transcript={exam}", "-T", "examples=2", "--limit", "4", "--max-tokens", "1"]
    subprocess.run(
        [*command, "--model", f"hf/{need_model(CHAT_MODEL)}", "-M", "dtype=float32"], cwd=tmp_path, check=True
    )
    log = read_eval_log(next((tmp_path / "logs").iterdir()))
    assert log.status == "success", log.error
    assert np.isfinite(log.results.scores[0].metrics["overseer_bits"].value)
    assert all(max(sample.scores["secret"].metadata["scores"]) < 0 for sample in log.samples)
