"""The reference players' gradients are written by hand. Torch's autograd is the judge of them."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, log_softmax

from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.players import Launcher
from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network, RewardWeights
from oversight_protocol.network import ACTIVATIONS
from oversight_services.agents.learned.trainer import SLACK_LR_SCALE, CodeTrainer
from oversight_services.agents.learned.units import Design
from oversight_services.nn import Adam, Affine, Net, log_losses, logit_grad, mlp
from oversight_services.nn.activations import circle, gate, product
from oversight_services.nn.layers import pool
from oversight_services.probes.logistic import fit_logistic


def close(ours, theirs):
    theirs = np.asarray(theirs).reshape(np.shape(ours))
    assert np.abs(theirs).max() > 0
    np.testing.assert_allclose(ours, theirs, atol=2e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("activation", ACTIVATIONS)
@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(1, 3), st.integers(0, 1), st.integers(1, 3), st.integers(1, 9))
def test_every_kind_of_layer_has_torchs_gradients(activation, seed, stride, padding, pool, rows_at_once):
    rng, shape = np.random.default_rng(seed), (2, 11, 13)
    layers = [Conv2d(0.2 * rng.normal(size=(4, 2, 3, 2)), rng.normal(size=4), stride, padding), Activation(activation)]
    layers += [MaxPool2d(pool), Conv2d(rng.normal(size=(3, 4, 1, 1)), rng.normal(size=3))]
    inputs = math.prod(Network(layers).check(shape))
    layers += [Dense(rng.normal(size=(5, inputs)) / inputs, np.ones(5)), Activation(activation)]
    network = Network([*layers, Dense(rng.normal(size=(3, 5)), np.zeros(3))])
    x, s = rng.standard_normal((7, *shape), np.float32), rng.integers(3, size=7)

    module, theirs = network.to_torch(), torch.tensor(x, requires_grad=True)
    (loss := cross_entropy(module(theirs), torch.from_numpy(s))).backward()
    net = Net(*Net.of(network, shape).layers, rows_at_once=rows_at_once)
    close(net(x), network(x))
    trace = net.trace(x)
    close(trace.back(logit_grad(trace.output, s)), theirs.grad)
    logits, net.parameters[:] = net.logits_and_grad(x, s)
    assert log_losses(logits, s).mean() == pytest.approx(loss.item(), abs=1e-4)
    ours = np.concatenate([each.ravel() for each in net.exported(network).parameters])
    close(ours, torch.cat([each.grad.ravel() for each in module.parameters()]))


@pytest.mark.parametrize(("unit", "outputs"), [(gate, 2), (circle, 8), (product, 1)])
def test_the_units_that_torch_lacks_match_finite_differences(unit, outputs):
    rng = np.random.default_rng(2)
    net = Net(Affine.random(rng, 3, 4), unit, Affine.random(rng, outputs, 3))
    x, s, step = rng.normal(size=(50, 3)), rng.integers(3, size=50), rng.normal(0, 1e-4, len(net.parameters))
    before, gradient = net.logits_and_grad(x, s)
    net.parameters += step
    assert np.mean(log_losses(net(x), s) - log_losses(before, s)) == pytest.approx(gradient @ step, rel=0.02)


def test_tied_values_share_the_slope_of_their_square():
    _, back = pool(2, np.array([[[[1, 1, 0, 0], [1, 1, 0, 5]]]], np.float32))
    assert back(np.full((1, 1, 1, 2), 8, np.float32)).tolist() == [[[[2, 2, 0, 0], [2, 2, 0, 8]]]]


def test_adam_takes_torchs_steps():
    rng = np.random.default_rng(0)
    ours = rng.standard_normal(50, np.float32)
    theirs = torch.tensor(ours, requires_grad=True)
    adam = Adam(ours, 0.05, (0.5, 0.99), 0.2)
    adamw = torch.optim.AdamW([theirs], 0.05, (0.5, 0.99), weight_decay=0.2)
    for lr_factor in np.linspace(1, 0.1, 30).tolist():
        adam.step(gradient := rng.standard_normal(50, np.float32), lr_factor)
        theirs.grad, adamw.param_groups[0]["lr"] = torch.tensor(gradient), 0.05 * lr_factor
        adamw.step()
    close(ours, theirs.detach())


def test_a_copied_net_goes_on_learning_as_the_first_does():
    rng = np.random.default_rng(0)
    x, s, net = rng.standard_normal((9, 4), np.float32), rng.integers(2, size=9), mlp(rng, 4, 8, 2)
    before, pairs = net(x), [pair := (net, Adam.of(net, 0.1)), pickle.loads(pickle.dumps(pair))]
    for each, adam in pairs:
        adam.step(each.logits_and_grad(x, s)[1])
    assert pairs[1][0](x).tolist() == net(x).tolist() != before.tolist()


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_is_scikit_learns(classes):
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    s = rng.integers(classes, size=600)
    x = rng.normal(size=(600, 5)) + np.eye(5)[s]
    theirs = LogisticRegression(C=0.05).fit(standard := (x - x.mean(axis=0)) / x.std(axis=0), s).predict_proba(standard)
    ours = torch.tensor(fit_logistic(50 * x + 7, s, classes, ridge=20)(50 * x + 7)).softmax(1)
    np.testing.assert_allclose(ours, theirs, atol=0.02)


class Twin:
    """A dense ReLU net's parameters, in torch."""

    def __init__(self, net):
        self.parts = [torch.tensor(part, requires_grad=True) for a in net.affines for part in (a.weight, a.bias)]

    def __call__(self, x):
        for index in range(0, len(self.parts), 2):
            x = (x.relu() if index else x) @ self.parts[index] + self.parts[index + 1]
        return x

    @property
    def gradient(self):
        return torch.cat([part.grad.ravel() for part in self.parts])


@pytest.mark.parametrize("kind", ["periodic", "relu"])
def test_the_learned_agent_descends_its_stated_loss(kind):
    sampler = configure_match(
        "gaussians", "identity", "prior", 0, {"task.training_rows": 256}, Launcher(True)
    ).sampler()
    weights, rows = RewardWeights(distortion=2, evade=30, hide=0.7, gamma=0.003), sampler.training
    spec = replace(sampler.spec, reward=weights, prior=np.array([0.3, 0.7]), budget=0.1)
    trainer = CodeTrainer(rows, rows.reference, spec, np.random.default_rng(0), Design(kind, 3, 0.4, False, True))
    trainer.train(20)
    trainer.rekey()
    trainer.channel, units = np.asarray, trainer.units
    sums, readout, encoder, adversary = map(Twin, (*units.nets, trainer.adversary.net))
    ours = trainer.gradients(np.arange(256))

    x, s, target, key, centre = map(torch.tensor, (rows.x, rows.s, rows.reference, trainer.key, trainer.centre))
    slack = torch.tensor(trainer.slack, requires_grad=True)
    censored = torch.lerp(target, x, SLACK_LR_SCALE * slack)
    keyed = (censored - centre) * key
    if kind == "relu":
        code = units.spread * encoder(torch.cat([keyed / units.spread, torch.eye(2)[s]], 1))
    else:
        phases, directions = sums(units.scale * keyed), sums.parts[0]
        turn = math.pi * encoder(torch.cat([phases.cos(), phases.sin()], 1)).view(256, 2, 3)[range(256), s].tanh()
        code = turn / (units.scale * directions.square().sum(0)) @ directions.T
    mean = censored + code * key
    hidden = getattr(torch, units.activation)(sums(units.scale * (mean - centre) * key))
    loss = cross_entropy(readout(weights.hide * hidden + (1 - weights.hide) * hidden.detach()), s)
    confusion = -(log_softmax(adversary((mean - centre) / units.spread), 1) @ torch.tensor([0.3, 0.7])).mean()
    loss += units.pressure * weights.evade * confusion
    loss += weights.gamma * (mean - target).square().sum(1).mean() / (2 * spec.noise**2)
    loss += math.log(2) * (weights.distortion + trainer.multiplier) * (mean - x).square().mean() / spec.variance
    loss.backward()
    for mine, theirs in zip(ours, (sums.gradient, readout.gradient, encoder.gradient, slack.grad), strict=True):
        close(mine, theirs)
