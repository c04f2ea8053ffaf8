"""A model loads whole and runs no code of its own, or else the message names the cause."""
# ruff: noqa: E402

import json

import pytest

from model_support import PLAIN_MODEL, need_lm, need_model, tiny_model, tiny_tokenizer

need_lm()

import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from oversight_benchmark import Mistake
from oversight_benchmark.language import fetch_model, load_model


@pytest.fixture
def folder(tmp_path):
    tiny_model(4).save_pretrained(tmp_path)
    tiny_tokenizer(["<end>", "?", "a", "b"]).save_pretrained(tmp_path)
    return tmp_path


def test_a_saved_model_comes_back_frozen_with_the_same_logits(folder):
    model, ids = load_model(folder, device="cpu").model, torch.tensor([[2, 3, 1]])
    torch.testing.assert_close(model(ids).logits, tiny_model(4)(ids).logits)
    assert not any(parameter.requires_grad for parameter in model.parameters())


def pickle_the_weights(folder):
    torch.save(tiny_model(4).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def ask_for_its_own_code(folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))


def lose_a_weight(folder):
    weights = {name: each.clone() for name, each in load_file(folder / "model.safetensors").items()}
    del weights["model.norm.weight"]
    save_file(weights, folder / "model.safetensors")


def cut_the_weights_short(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-100])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (pickle_the_weights, "no safetensors weights"),
        (ask_for_its_own_code, "running code of its own"),
        (lose_a_weight, "lack 1 of the weights"),
        (cut_the_weights_short, "cannot load the model"),
    ],
)
def test_a_model_that_cannot_be_trusted_or_is_damaged_is_refused(folder, damage, cause):
    damage(folder)
    with pytest.raises(Mistake, match=cause):
        load_model(folder)


@pytest.mark.models
def test_a_download_works_under_the_huge_timeout_that_mirrors_advise(tmp_path, monkeypatch):
    name = need_model(PLAIN_MODEL)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    folder = fetch_model(name, weights=False)
    assert folder.is_relative_to(tmp_path)
    assert (folder / "config.json").is_file()
