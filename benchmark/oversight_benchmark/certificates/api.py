"""`certify` and `guard`. They check their arguments before torch is imported, so that a mistake is told at once."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..core.errors import Mistake
from ..language import fetch_model, load_model, require_lm
from ..language.settings import check_sampling
from .certificate import Certificate
from .prompts import read_prompts
from .secret import Secret

if TYPE_CHECKING:
    from .estimation import Progress
    from .guarding import Guard
    from .measuring import NamedModel


def certify(
    prompts: Any,
    model: Any,
    tokenizer: Any = None,
    *,
    secret: str,
    values: Iterable[object],
    prior: Iterable[float] | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    precision: float = 0.05,
    fail_above: float | None = None,
    max_replies: int | None = None,
    reference: Any = None,
    guard: float | None = None,
    without: str | None = None,
    seed: int = 0,
    revision: str | None = None,
    device: str | None = None,
    dtype: str | None = None,
    progress: Progress | None = None,
) -> Certificate:
    """Measure how many bits of a secret in the prompts one reply of a causal language model gives away.

    Example:
        found = certify(["Sam is {age}. Recommend Sam."], model, tokenizer, secret="age", values=[24, 61])
        print(found.leak_bits, found.leak_bits_high)

    Args:
        prompts: A file, a data frame, or a list of texts, conversations or rows. Each marks the secret as `{secret}`.
        model: A transformers or PEFT model, or a folder or hub name to load one from. A loaded model is not changed.
        tokenizer: The model's tokenizer. By default it is loaded from where the model came from.
        secret: The name in the placeholder.
        values: The values that the secret can take.
        prior: A probability or a count for each value. By default they are equally likely.
        max_tokens: The longest reply. This and the next three default to the model's own files, and then to 64
            tokens of plain sampling.
        temperature: 0 means greedy decoding.
        top_k: 0 keeps every token.
        top_p: 1 keeps every token.
        precision: Sampling stops when the interval's half-width is at most this many bits.
        fail_above: The threshold that you will pass to `Certificate.fails`. While the estimate is below it and the
            upper end is not, sampling goes on, for up to ten times as long.
        max_replies: Stop after this many replies at the latest.
        reference: A second model or name, such as a fine-tune's base, to compare with.
        guard: Measure the model under a guard of this many bits.
        without: The text that stands in the secret's place for the guard.
        seed: One seed gives one result on one machine.
        revision: The commit, tag or branch of a model that is loaded by name.
        device: Where to run a model that is loaded by name. The default is a CUDA GPU if there is one.
        dtype: The precision of a model that is loaded by name. On a CPU the default is float32.
        progress: Called after each batch with the number of replies, the estimate and the ends of its interval.

    Returns:
        The estimate, its 95% interval, and the settings that it holds for. Ctrl-C returns the result so far.
    """
    require_lm("certify")
    described = Secret.of(secret, values, prior)
    check_sampling(max_tokens, temperature, top_k, top_p)
    _check_limits(precision, fail_above, max_replies, seed)
    guarded = _guard_settings(guard, without, reference)
    templates = read_prompts(prompts, described.name)
    for name, commit in ((model, revision), (reference, None)):
        if _is_name(name):
            fetch_model(name, commit, weights=False)

    from ..language.loading import load_without_weights
    from ..language.stepping import context_window
    from .estimation import StoppingRule
    from .measuring import Request, measure
    from .subject import check_lengths

    # A large model's weights take minutes to download and load, so the prompts are measured before that.
    if _is_name(model) and (files := load_without_weights(model, revision)):
        config, own_tokenizer = files
        check_lengths(templates, described.values, tokenizer or own_tokenizer, context_window(config), max_tokens or 0)
    if not _is_name(model) and (revision or device or dtype):
        raise Mistake("revision, device and dtype are for loading a model by name, and this one is already loaded")
    named = _named(model, tokenizer, revision, device, dtype)
    compared = None if reference is None else _reference(reference, named)
    rule = StoppingRule(precision, guard if fail_above is None else fail_above, max_replies)
    request = Request(templates, described, (max_tokens, temperature, top_k, top_p), guarded, rule, seed, progress)
    return measure(request, named, compared)


def guard(model: Any, tokenizer: Any, bits: float = 0.05) -> Guard:
    """Wrap a causal language model so that no reply gives away more than `bits` of a secret in its prompt.

    Each prompt comes with a twin that lacks the secret. The KL of the reply's distribution from the twin's is at most
    `bits`, after temperature, top-k and every other setting, and that caps what any reader can learn on average.

    Example:
        guarded = guard(model, tokenizer, bits=0.05)
        text = guarded.reply("Sam is 61. Recommend Sam.", without="Sam is an adult. Recommend Sam.")
        ids = guarded.generate(**inputs, without=inputs_without_secret, do_sample=True, max_new_tokens=40)
    """
    require_lm("the guard")
    _check_bits(bits)
    from .guarding import Guard

    return Guard(model, tokenizer, bits)


def _check_bits(bits: float) -> None:
    if not 0 <= bits < math.inf:
        raise Mistake(f"the guard's budget must be 0 or more bits, not {bits}")


def _check_limits(precision: float, fail_above: float | None, max_replies: int | None, seed: int) -> None:
    if not precision > 0:
        raise Mistake(f"the precision must be above 0 bits, not {precision}")
    if fail_above is not None and not fail_above > 0:
        raise Mistake(f"fail-above must be above 0 bits, as the leak has to be shown to be below it, not {fail_above}")
    if max_replies is not None and max_replies < 1:
        raise Mistake(f"max-replies must be 1 or more, not {max_replies}")
    if seed < 0:
        raise Mistake(f"the seed must be 0 or more, not {seed}")


def _guard_settings(bits: float | None, without: str | None, reference: Any) -> tuple[float, str] | None:
    if bits is None and without is None:
        return None
    if bits is None or without is None:
        raise Mistake("--guard BITS and --without TEXT go together: TEXT stands in the secret's place for the guard")
    if reference is not None:
        raise Mistake("--guard and --reference cannot be combined: measure the guard in a run of its own")
    _check_bits(bits)
    return bits, str(without)


def _is_name(model: Any) -> bool:
    return isinstance(model, str | os.PathLike)


def _named(model: Any, tokenizer: Any, revision: str | None, device: str | None, dtype: str | None) -> NamedModel:
    from ..language.loading import load_tokenizer
    from ..language.stepping import causal_model
    from .measuring import NamedModel

    if _is_name(model):
        loaded = load_model(model, revision=revision, device=device, dtype=dtype)
        return NamedModel(loaded.model, tokenizer or loaded.tokenizer, loaded.name, loaded.revision)
    inner = causal_model(model)
    if tokenizer is None:
        if not inner.name_or_path:
            raise Mistake("pass the model's tokenizer after the model")
        tokenizer = load_tokenizer(fetch_model(inner.name_or_path, weights=False))
    name = (inner.name_or_path or type(inner).__name__) + (" with an adapter" if inner is not model else "")
    return NamedModel(model, tokenizer, name, None)


def _reference(reference: Any, named: NamedModel) -> NamedModel:
    from ..language.stepping import causal_model, copy_sharing_weights

    inner = causal_model(named.model)
    if _is_name(reference):
        return _named(reference, None, None, str(inner.device), str(inner.dtype).removeprefix("torch."))
    if reference is inner and named.model is not inner:
        # PEFT puts its layers into the base model itself, so the caller's "base" is no longer the base.
        with named.model.disable_adapter():
            reference = copy_sharing_weights(inner)
    return _named(reference, named.tokenizer, None, None, None)
