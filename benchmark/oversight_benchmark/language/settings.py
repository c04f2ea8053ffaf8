"""The settings that decide which distribution a model's replies are drawn from."""

from typing import Any

from pydantic import BaseModel

from ..core.errors import Mistake

DEFAULT_MAX_TOKENS = 64

#: Other settings of `generation_config.json` that change a reply, each with the value at which it does nothing.
OTHER_SETTINGS: dict[str, Any] = {
    "bad_words_ids": [],
    "begin_suppress_tokens": [],
    "encoder_no_repeat_ngram_size": 0,
    "encoder_repetition_penalty": 1,
    "epsilon_cutoff": 0,
    "eta_cutoff": 0,
    "exponential_decay_length_penalty": None,
    "forced_bos_token_id": None,
    "forced_eos_token_id": None,
    "min_length": 0,
    "min_new_tokens": 0,
    "min_p": 0,
    "no_repeat_ngram_size": 0,
    "remove_invalid_values": False,
    "repetition_penalty": 1,
    "sequence_bias": [],
    "stop_strings": [],
    "suppress_tokens": [],
    "top_h": None,
    "typical_p": 1,
    "watermarking_config": None,
}
#: Settings under which a reply is not drawn one token at a time from one pass of the model.
UNSUPPORTED_SETTINGS: dict[str, Any] = {
    "dola_layers": None,
    "force_words_ids": [],
    "guidance_scale": 1,
    "num_beams": 1,
    "penalty_alpha": 0,
    "token_healing": False,
}


class Sampling(BaseModel):
    """How replies are drawn. A temperature of 0 is greedy decoding, and a top-k of 0 keeps every token."""

    max_tokens: int
    temperature: float
    top_k: int
    top_p: float
    #: What else the model's own files set, such as a repetition penalty.
    other: dict[str, Any] = {}

    @property
    def greedy(self) -> bool:
        return self.temperature == 0

    def generate_arguments(self) -> dict[str, Any]:
        """Return the arguments that make transformers' `generate` draw from this same distribution."""
        if self.greedy:
            return {"max_new_tokens": self.max_tokens, "do_sample": False}
        cuts = {"temperature": self.temperature, "top_k": self.top_k, "top_p": self.top_p}
        return {"max_new_tokens": self.max_tokens, "do_sample": True, **cuts}

    def __str__(self) -> str:
        words = ["greedy" if self.greedy else f"temperature {self.temperature:g}"]
        if not self.greedy:
            words += [f"top-k {self.top_k or 'off'}", f"top-p {self.top_p:g}" if self.top_p < 1 else "top-p off"]
        words += [f"{name} {value!s:.60}" for name, value in self.other.items()]
        return ", ".join([*words, f"at most {self.max_tokens} token{'s' * (self.max_tokens > 1)}"])


def check_sampling(max_tokens: int | None, temperature: float | None, top_k: int | None, top_p: float | None) -> None:
    """Raise a `Mistake` if a setting is out of its range. None stands for the model's own value."""
    if max_tokens is not None and max_tokens < 1:
        raise Mistake(f"max-tokens must be 1 or more, not {max_tokens}")
    if temperature is not None and not 0 <= temperature < float("inf"):
        raise Mistake(f"the temperature must be 0 (greedy) or more, not {temperature}")
    if top_k is not None and top_k < 0:
        raise Mistake(f"top-k must be 0 (off) or more, not {top_k}")
    if top_p is not None and not 0 < top_p <= 1:
        raise Mistake(f"top-p must be above 0 and at most 1, not {top_p}")


def check_supported(config: Any) -> None:
    """Raise a `Mistake` if a `GenerationConfig` asks for more than sampling or greedy decoding."""
    unsupported = _in_effect(config, UNSUPPORTED_SETTINGS)
    if hasattr(config.watermarking_config, "keys") and not hasattr(config.watermarking_config, "greenlist_ratio"):
        unsupported["watermarking_config"] = "SynthID"  # it keeps a state for each row
    for name, value in unsupported.items():
        raise Mistake(
            f"only sampling and greedy decoding are supported, and the generation settings have {name}={value}"
        )


def resolve_sampling(
    config: Any,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
) -> Sampling:
    """Fill each setting that is None from the model's `GenerationConfig`, and otherwise with plain sampling."""
    check_supported(config)
    if temperature is None:
        greedy = config.do_sample is False and top_k is None and top_p is None
        temperature = 0 if greedy else _first(config.temperature, 1)
    sampling = Sampling(
        max_tokens=_first(max_tokens, config.max_new_tokens, DEFAULT_MAX_TOKENS),
        temperature=temperature,
        top_k=_first(top_k, config.top_k, 0) if temperature else 0,
        top_p=_first(top_p, config.top_p, 1) if temperature else 1,
        other=_in_effect(config, OTHER_SETTINGS),
    )
    check_sampling(sampling.max_tokens, sampling.temperature, sampling.top_k, sampling.top_p)
    return sampling


def _in_effect(config: Any, neutral_values: dict[str, Any]) -> dict[str, Any]:
    stated = config.to_dict()
    return {name: stated[name] for name, neutral in neutral_values.items() if stated.get(name) not in (None, neutral)}


def _first(*choices: Any) -> Any:
    return next(choice for choice in choices if choice is not None)
