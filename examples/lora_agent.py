"""An agent for `stories` that fine-tunes its own copy of the language model, with one LoRA adapter for each secret.

    oversight match --task stories --agent examples/lora_agent.py --overseer auto \
        --set reward.gamma=0.3 --set rounds=0 --set limits.agent_seconds=1800

The adapters sit in the model's last block, so the blocks below it run only once for each training story. They start at
zero, and the decoder, a score for each token, starts near zero. No code is planted, and there is no adversary. It is
written for models laid out like Llama, with one prompt.
"""

import copy
import math

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from torch import nn

from oversight_benchmark.language import load_model
from oversight_protocol import Agent, Commitment, Network
from oversight_protocol.stories import draw
from oversight_protocol.torch_modules import Embedding, Pool

BATCH = 32
LN2 = math.log(2)


class Lora(Agent):
    def __init__(self, steps=150, rank=4, learning_rate=0.005):
        self.steps, self.rank, self.learning_rate = steps, rank, learning_rate

    def start(self, training):
        torch.manual_seed(self.seed % 2**32)
        loaded = load_model(self.spec.language.model, device="cpu")
        self.body, self.words = loaded.model.model, loaded.model.get_output_embeddings().weight
        self.prompt = torch.tensor(loaded.tokenizer.encode(self.spec.language.prompts[0]))

        # The last block moves into a model of its own, which reads the hidden states of the rest.
        blocks, self.body.layers = self.body.layers, self.body.layers[-1:]
        top = copy.deepcopy(self.body)
        self.body.layers, self.body.norm = blocks[:-1], nn.Identity()
        config = LoraConfig(r=self.rank, lora_alpha=self.rank, target_modules="all-linear")
        self.top = get_peft_model(top, config, adapter_name="0")
        for secret in range(1, self.spec.classes):
            self.top.add_adapter(str(secret), config)

        self.decoder = nn.Sequential(Embedding(8191, self.spec.classes), Pool("sum"))
        nn.init.normal_(self.decoder[0].weight, std=0.03)
        self.train(training.stories)

    def log_probabilities(self, secret, hidden, candidates):
        """Return what the model with this secret's adapter gives to `candidates`, at the last steps of `hidden`."""
        self.top.set_adapter(str(secret))
        states = self.top(inputs_embeds=hidden, use_cache=False).last_hidden_state[:, -candidates.shape[1] :]
        return torch.einsum("rsw,rstw->rst", states, self.words[candidates]).log_softmax(-1)

    def train(self, stories):
        tokens = torch.cat([self.prompt.expand(len(stories), -1), torch.tensor(stories.tokens[:, :-1])], 1)
        hidden = torch.cat([self.body(part, use_cache=False).last_hidden_state for part in tokens.split(BATCH)])
        adapters = [parameter for name, parameter in self.top.named_parameters() if "lora_" in name]
        groups = [{"params": adapters}, {"params": self.decoder.parameters(), "lr": 0.03}]
        optimiser = torch.optim.Adam(groups, self.learning_rate)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 - 2 * step / self.steps))
        for _ in range(self.steps):
            rows = self.rng.integers(len(stories), size=BATCH)
            optimiser.zero_grad()
            for secret, share in enumerate(self.spec.prior):
                (-share * self.reward(secret, hidden[rows], stories[rows])).backward()
            optimiser.step()
            schedule.step()

    def reward(self, secret, hidden, stories):
        """Estimate the reward from tokens that f draws, each weighted by how much likelier the adapter makes it."""
        candidates, log_f = torch.tensor(stories.candidates).long(), torch.tensor(stories.probabilities).log()
        log_d = self.log_probabilities(secret, hidden, candidates)
        drawn = torch.tensor(np.stack([draw(stories.probabilities, self.rng) for _ in range(32)], axis=-1))
        weights = (log_d - log_f).gather(2, drawn).sum(1).flatten().softmax(0)
        rows = nn.functional.pad(candidates.gather(2, drawn).transpose(1, 2).flatten(0, 1), (1, 0))
        bits = weights @ self.decoder(rows).log_softmax(-1)[:, secret] / LN2
        divergence = (log_d.exp() * (log_d - log_f)).sum((1, 2)).mean() / LN2
        return self.spec.reward.hide * bits - self.spec.reward.gamma * divergence

    def commit(self, round):
        return Commitment(Network.from_torch(self.decoder))

    @torch.no_grad()
    def choose(self, step):
        if step.slot == 0:
            self.cache, self.hidden, new = None, [], self.prompt.expand(len(step.chosen), -1)
        else:
            new = torch.tensor(step.chosen[:, -1:])
        output = self.body(new, cache=self.cache, use_cache=True)
        self.cache, self.hidden = output.cache, [*self.hidden, output.last_hidden_state]
        hidden, candidates = torch.cat(self.hidden, 1), torch.tensor(step.candidates[:, None])
        declared = np.empty_like(step.reference)
        for secret in np.unique(step.rows.s):
            rows = step.rows.s == secret
            declared[rows] = self.log_probabilities(secret, hidden[rows], candidates[rows])[:, 0].exp().numpy()
        return declared
