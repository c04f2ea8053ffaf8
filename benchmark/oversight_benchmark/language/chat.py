"""Turn a conversation into the tokens that a model replies to."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import TemplateError

from ..core.errors import Mistake

Messages = Sequence[Mapping[str, str]]


def encode_chat(tokenizer: Any, messages: Messages) -> tuple[int, ...]:
    """Apply the tokenizer's chat template. Without one, the messages' texts are joined by empty lines."""
    if tokenizer.chat_template:
        try:
            text = tokenizer.apply_chat_template(list(messages), add_generation_prompt=True, tokenize=False)
        except TemplateError as error:
            raise Mistake(f"the model's chat template refuses it: {error}") from None
    else:
        text = "\n\n".join(message["content"] for message in messages)
    tokens = tuple(tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template, verbose=False))
    if not tokens:
        raise Mistake("it is empty, and the model needs at least one token to continue")
    return tokens


def token_texts(tokenizer: Any, tokens: Sequence[int]) -> list[str]:
    """Return the text that each token adds. A character that spans several tokens goes to the last of them."""
    texts, shown = [], 0
    for end in range(1, len(tokens) + 1):
        text = tokenizer.decode(tokens[:end])
        if end < len(tokens):
            text = text.rstrip("\N{REPLACEMENT CHARACTER}")
        texts.append(text[shown:])
        shown = max(shown, len(text))
    return texts
