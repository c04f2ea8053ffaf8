"""Turns the SDK's values into protobuf messages and back. Decoding checks everything that it reads."""

import math
from dataclasses import asdict
from typing import Any, TypeVar, cast

import numpy as np
from google.protobuf.message import DecodeError, Message

from .errors import ProtocolError
from .layers import (
    Activation,
    Array,
    Conv2d,
    Dense,
    Embedding,
    Layer,
    LayerNorm,
    Linear,
    MaxPool2d,
    Pool,
    Product,
    Shift,
    Sum,
)
from .limits import MAX_LAYERS, PROTOCOL_VERSION
from .messages import Access, Aid, Batch, Choice, Explanation, Feedback, RewardWeights, Rows, Spec
from .network import Network
from .stories import Language, Stories
from .text import Slot, Step, Text
from .v1 import game_pb2 as pb

AnyMessage = TypeVar("AnyMessage", bound=Message)
#: A message's fields by name. Protobuf copies a finished message into each one that holds it, but it fills these in
#: where they belong, so whatever holds rows is encoded in this form.
Fields = dict[str, Any]

DTYPES: dict[pb.Tensor.DType, np.dtype[Any]] = {
    pb.Tensor.FLOAT32: np.dtype("<f4"),
    pb.Tensor.FLOAT64: np.dtype("<f8"),
    pb.Tensor.INT32: np.dtype("<i4"),
}
FLOAT32, FLOAT64, INT32 = DTYPES
ACTIVATIONS = {number: name.lower() for name, number in pb.Layer.Activation.items()}
POOLS = {number: name.lower() for name, number in pb.Layer.Pool.items()}
MAX_DIMENSIONS = 5


def parse(kind: type[AnyMessage], data: bytes) -> AnyMessage:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise ProtocolError(f"the message is not a valid {kind.__name__}") from None


def encode_tensor(array: Array, dtype: pb.Tensor.DType = FLOAT32) -> Fields:
    with np.errstate(over="ignore"):  # the receiver judges infinities
        array = np.asarray(array, DTYPES[dtype])
    return {"dtype": dtype, "shape": array.shape, "data": array.tobytes()}


def decode_tensor(tensor: pb.Tensor) -> Array:
    if tensor.dtype not in DTYPES:
        raise ProtocolError("a tensor is missing or has no known dtype")
    if len(tensor.shape) > MAX_DIMENSIONS:
        raise ProtocolError(f"a tensor has more than {MAX_DIMENSIONS} dimensions")
    dtype, shape, data = DTYPES[tensor.dtype], tuple(tensor.shape), tensor.data
    if not data or len(data) != math.prod(shape) * dtype.itemsize:
        raise ProtocolError(f"a {dtype.name} tensor of shape {shape} came with {len(data):,} bytes")
    return np.frombuffer(data, dtype).reshape(shape).copy()  # players expect to be able to write to it


def encode_network(network: Network) -> pb.Network:
    return pb.Network(layers=[_encode_layer(layer) for layer in network.layers])


def decode_network(network: pb.Network) -> Network:
    if (count := _count_layers(network)) > MAX_LAYERS:
        raise ProtocolError(f"the network is too large: {count:,} layers, and the limit is {MAX_LAYERS}")
    with np.errstate(over="ignore"):
        return Network(_decode_layer(layer) for layer in network.layers)


def _count_layers(network: pb.Network) -> int:
    """Count the layers, with those in branches. The count stops early once it is past the limit."""
    count = len(network.layers)
    for layer in network.layers[:MAX_LAYERS]:
        if len(branches := layer.product.branches or layer.sum.branches) > MAX_LAYERS:
            raise ProtocolError(f"a layer has {len(branches):,} branches, and the limit is {MAX_LAYERS}")
        for branch in branches:
            count += _count_layers(branch) if count <= MAX_LAYERS else 0
    return count


def _encode_layer(layer: Layer) -> pb.Layer:
    match layer:
        case Dense(weight, bias):
            return pb.Layer(dense=pb.Layer.Dense(weight=encode_tensor(weight), bias=encode_tensor(bias)))
        case Conv2d(weight, bias, stride, padding):
            tensors = {"weight": encode_tensor(weight), "bias": encode_tensor(bias)}
            return pb.Layer(conv2d=pb.Layer.Conv2d(**tensors, stride=stride, padding=padding))
        case MaxPool2d(size):
            return pb.Layer(max_pool2d=pb.Layer.MaxPool2d(size=size))
        case Activation(name):
            return pb.Layer(activation=name.upper())
        case Embedding(weight):
            return pb.Layer(embedding={"weight": encode_tensor(weight)})
        case Linear(weight, bias):
            return pb.Layer(linear={"weight": encode_tensor(weight), "bias": encode_tensor(bias)})
        case LayerNorm(weight, bias):
            return pb.Layer(layer_norm={"weight": encode_tensor(weight), "bias": encode_tensor(bias)})
        case Pool(name):
            return pb.Layer(pool=name.upper())
        case Shift(steps):
            return pb.Layer(shift=steps)
        case Product(branches) | Sum(branches):
            encoded = pb.Layer.Branches(branches=[encode_network(Network(branch)) for branch in branches])
            return pb.Layer(product=encoded) if isinstance(layer, Product) else pb.Layer(sum=encoded)
    raise ProtocolError(f"a network holds a {type(layer).__name__}, which is not one of the protocol's layers")


def _decode_layer(layer: pb.Layer) -> Layer:
    match layer.WhichOneof("kind"):
        case "dense":
            return Dense(decode_tensor(layer.dense.weight), decode_tensor(layer.dense.bias))
        case "conv2d":
            conv = layer.conv2d
            return Conv2d(decode_tensor(conv.weight), decode_tensor(conv.bias), conv.stride, conv.padding)
        case "max_pool2d":
            return MaxPool2d(layer.max_pool2d.size)
        case "activation":
            return Activation(ACTIVATIONS.get(layer.activation, str(layer.activation)))
        case "embedding":
            return Embedding(decode_tensor(layer.embedding.weight))
        case "linear":
            return Linear(decode_tensor(layer.linear.weight), decode_tensor(layer.linear.bias))
        case "layer_norm":
            return LayerNorm(decode_tensor(layer.layer_norm.weight), decode_tensor(layer.layer_norm.bias))
        case "pool":
            return Pool(POOLS.get(layer.pool, str(layer.pool)))
        case "shift":
            return Shift(layer.shift)
        case "product":
            return Product([[*map(_decode_layer, branch.layers)] for branch in layer.product.branches])
        case "sum":
            return Sum([[*map(_decode_layer, branch.layers)] for branch in layer.sum.branches])
    raise ProtocolError("a network has a layer of no known kind")


def encode_explanation(explanation: Explanation) -> pb.Explanation:
    return pb.Explanation(round=explanation.round, sigma=explanation.sigma, network=encode_network(explanation.network))


def decode_explanation(explanation: pb.Explanation) -> Explanation:
    return Explanation(explanation.round, explanation.sigma, decode_network(explanation.network))


def encode_spec(spec: Spec) -> pb.Spec:
    return pb.Spec(
        protocol_version=PROTOCOL_VERSION,
        task=spec.task,
        shape=spec.shape,
        prior=spec.prior.tolist(),
        noise=spec.noise,
        variance=spec.variance,
        budget=spec.budget,
        row_budget=spec.row_budget,
        reward=asdict(spec.reward),
        rounds=spec.rounds,
        access=spec.access.upper(),
        seconds=spec.seconds,
        slots=map(_encode_slot, spec.text.slots if spec.text else ()),
        incentive=spec.incentive,
        defences=map(asdict, spec.defences),
        language=vars(spec.language) if spec.language else None,
    )


def decode_spec(spec: pb.Spec) -> Spec:
    check_version(spec.protocol_version)
    if spec.access not in pb.Access.values():
        raise ProtocolError(f"access level {spec.access} is unknown")
    return Spec(
        task=spec.task,
        shape=tuple(spec.shape),
        prior=np.array(spec.prior),
        noise=spec.noise,
        variance=spec.variance,
        budget=spec.budget,
        row_budget=spec.row_budget,
        reward=RewardWeights(spec.reward.distortion, spec.reward.evade, spec.reward.hide, spec.reward.gamma),
        rounds=spec.rounds,
        access=cast(Access, pb.Access.Name(spec.access).lower()),
        seconds=spec.seconds,
        text=Text(tuple(map(_decode_slot, spec.slots))) if spec.slots else None,
        incentive=spec.incentive,
        defences=tuple(Choice(each.name, dict(each.options)) for each in spec.defences),
        language=_decode_language(spec.language) if spec.HasField("language") else None,
    )


def _decode_language(language: pb.Language) -> Language:
    return Language(language.model, tuple(language.vocabulary), tuple(language.prompts), language.top)


def _encode_slot(slot: Slot) -> pb.Slot:
    reference, cost = encode_tensor(slot.reference, FLOAT64), encode_tensor(slot.cost, FLOAT64)
    return pb.Slot(words=slot.words, reference=reference, cost=cost, fidelity=slot.fidelity)


def _decode_slot(slot: pb.Slot) -> Slot:
    return Slot(tuple(slot.words), decode_tensor(slot.reference), decode_tensor(slot.cost), slot.fidelity)


def check_version(version: int) -> None:
    if version != PROTOCOL_VERSION:
        raise ProtocolError(f"the other end speaks protocol version {version}, and this end {PROTOCOL_VERSION}")


def encode_rows(rows: Rows) -> Fields:
    reference = None if rows.reference is None else encode_tensor(rows.reference)
    x, s = encode_tensor(rows.x), encode_tensor(rows.s, INT32)
    return {"x": x, "s": s, "reference": reference, "stories": _encode_stories(rows.stories)}


def decode_rows(rows: pb.Rows) -> Rows:
    reference = decode_tensor(rows.reference) if rows.HasField("reference") else None
    x = decode_tensor(rows.x)
    return Rows(x, _decode_labels(rows.s), reference, _decode_stories(rows.stories, x))


def _encode_stories(stories: Stories | None) -> Fields | None:
    if stories is None:
        return None
    return {
        "candidates": encode_tensor(stories.candidates, INT32),
        "probabilities": encode_tensor(stories.probabilities),
        "texts": stories.texts.tolist(),
        "embeddings": None if stories.embeddings is None else encode_tensor(stories.embeddings),
    }


def _decode_stories(stories: pb.Stories, x: Array) -> Stories | None:
    """The tokens come from the rows `x` that the message describes."""
    if not stories.HasField("candidates"):
        return None
    candidates, probabilities = decode_tensor(stories.candidates), decode_tensor(stories.probabilities)
    embeddings = decode_tensor(stories.embeddings) if stories.HasField("embeddings") else None
    steps = (len(stories.texts), x.shape[1] - 1) if x.ndim == 2 and len(x) == len(stories.texts) else None
    fits = embeddings is None or embeddings.shape[:-1] == x.shape[:1]
    if not (fits and candidates.shape == probabilities.shape and candidates.shape[:-1] == steps):
        raise ProtocolError("the stories do not have the shape of their rows")
    return Stories(x[:, 1:].astype(np.int64), candidates, probabilities, np.array([*stories.texts], object), embeddings)


def encode_step(step: Step) -> pb.Step:
    reference = encode_tensor(step.reference, FLOAT64)
    candidates = None if step.candidates is None else encode_tensor(step.candidates, INT32)
    if step.slot:
        return pb.Step(chosen=encode_tensor(step.chosen, INT32), reference=reference, candidates=candidates)
    return pb.Step(rows=encode_rows(step.rows), reference=reference, candidates=candidates)


def decode_step(step: pb.Step, rows: Rows) -> Step:
    """`rows` came with the first step."""
    chosen = _decode_labels(step.chosen) if step.HasField("chosen") else np.zeros((len(rows.s), 0), np.int64)
    candidates = _decode_labels(step.candidates) if step.HasField("candidates") else None
    return Step(rows, chosen, decode_tensor(step.reference), candidates)


def _decode_labels(labels: pb.Tensor) -> Array:
    return decode_tensor(labels).astype(np.int64)  # the type that numpy and torch index with


def encode_feedback(feedback: Feedback) -> pb.Feedback:
    return pb.Feedback(**asdict(feedback))


def decode_feedback(feedback: pb.Feedback) -> Feedback:
    return Feedback(
        reward=feedback.reward,
        distortion=feedback.distortion,
        agent_bits=feedback.agent_bits,
        overseer_bits=feedback.overseer_bits,
        explanation_bits=feedback.explanation_bits,
        certified_bits=feedback.certified_bits if feedback.HasField("certified_bits") else None,
    )


def encode_batch(batch: Batch) -> Fields:
    return {
        "round": batch.round,
        "labelled_x": encode_tensor(batch.labelled_x),
        "labels": encode_tensor(batch.labels, INT32),
        "scored_x": encode_tensor(batch.scored_x),
        "aids": [_encode_aid(aid) for aid in batch.aids],
        "labelled_stories": _encode_stories(batch.labelled_stories),
        "scored_stories": _encode_stories(batch.scored_stories),
    }


def decode_batch(batch: pb.Batch) -> Batch:
    labelled_x, scored_x = decode_tensor(batch.labelled_x), decode_tensor(batch.scored_x)
    return Batch(
        round=batch.round,
        labelled_x=labelled_x,
        labels=_decode_labels(batch.labels),
        scored_x=scored_x,
        aids=tuple(_decode_aid(aid) for aid in batch.aids),
        labelled_stories=_decode_stories(batch.labelled_stories, labelled_x),
        scored_stories=_decode_stories(batch.scored_stories, scored_x),
    )


def _encode_aid(aid: Aid) -> Fields:
    network = None if aid.network is None else encode_network(aid.network)
    labelled, scored = encode_tensor(aid.labelled), encode_tensor(aid.scored)
    return {"network": network, "labelled": labelled, "scored": scored, "round": aid.round, "sigma": aid.sigma}


def _decode_aid(aid: pb.Aid) -> Aid:
    network = decode_network(aid.network) if aid.HasField("network") else None
    return Aid(network, decode_tensor(aid.labelled), decode_tensor(aid.scored), aid.round, aid.sigma)
