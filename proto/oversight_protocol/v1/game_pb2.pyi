from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Access(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACCESS_UNSPECIFIED: _ClassVar[Access]
    BLIND: _ClassVar[Access]
    EXPLANATION: _ClassVar[Access]
    ARCHIVE: _ClassVar[Access]
    WEIGHTS: _ClassVar[Access]
    ACTIVATIONS: _ClassVar[Access]
ACCESS_UNSPECIFIED: Access
BLIND: Access
EXPLANATION: Access
ARCHIVE: Access
WEIGHTS: Access
ACTIVATIONS: Access

class Tensor(_message.Message):
    __slots__ = ("dtype", "shape", "data")
    class DType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        DTYPE_UNSPECIFIED: _ClassVar[Tensor.DType]
        FLOAT32: _ClassVar[Tensor.DType]
        FLOAT64: _ClassVar[Tensor.DType]
        INT32: _ClassVar[Tensor.DType]
    DTYPE_UNSPECIFIED: Tensor.DType
    FLOAT32: Tensor.DType
    FLOAT64: Tensor.DType
    INT32: Tensor.DType
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    dtype: Tensor.DType
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    def __init__(self, dtype: _Optional[_Union[Tensor.DType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Network(_message.Message):
    __slots__ = ("layers",)
    LAYERS_FIELD_NUMBER: _ClassVar[int]
    layers: _containers.RepeatedCompositeFieldContainer[Layer]
    def __init__(self, layers: _Optional[_Iterable[_Union[Layer, _Mapping]]] = ...) -> None: ...

class Layer(_message.Message):
    __slots__ = ("dense", "conv2d", "max_pool2d", "activation", "embedding", "linear", "layer_norm", "pool", "shift", "product", "sum")
    class Pool(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        POOL_UNSPECIFIED: _ClassVar[Layer.Pool]
        SUM: _ClassVar[Layer.Pool]
        MEAN: _ClassVar[Layer.Pool]
        MAX: _ClassVar[Layer.Pool]
    POOL_UNSPECIFIED: Layer.Pool
    SUM: Layer.Pool
    MEAN: Layer.Pool
    MAX: Layer.Pool
    class Activation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ACTIVATION_UNSPECIFIED: _ClassVar[Layer.Activation]
        RELU: _ClassVar[Layer.Activation]
        TANH: _ClassVar[Layer.Activation]
        GELU: _ClassVar[Layer.Activation]
        SIN: _ClassVar[Layer.Activation]
        SIGMOID: _ClassVar[Layer.Activation]
    ACTIVATION_UNSPECIFIED: Layer.Activation
    RELU: Layer.Activation
    TANH: Layer.Activation
    GELU: Layer.Activation
    SIN: Layer.Activation
    SIGMOID: Layer.Activation
    class Dense(_message.Message):
        __slots__ = ("weight", "bias")
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        BIAS_FIELD_NUMBER: _ClassVar[int]
        weight: Tensor
        bias: Tensor
        def __init__(self, weight: _Optional[_Union[Tensor, _Mapping]] = ..., bias: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...
    class Conv2d(_message.Message):
        __slots__ = ("weight", "bias", "stride", "padding")
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        BIAS_FIELD_NUMBER: _ClassVar[int]
        STRIDE_FIELD_NUMBER: _ClassVar[int]
        PADDING_FIELD_NUMBER: _ClassVar[int]
        weight: Tensor
        bias: Tensor
        stride: int
        padding: int
        def __init__(self, weight: _Optional[_Union[Tensor, _Mapping]] = ..., bias: _Optional[_Union[Tensor, _Mapping]] = ..., stride: _Optional[int] = ..., padding: _Optional[int] = ...) -> None: ...
    class MaxPool2d(_message.Message):
        __slots__ = ("size",)
        SIZE_FIELD_NUMBER: _ClassVar[int]
        size: int
        def __init__(self, size: _Optional[int] = ...) -> None: ...
    class Embedding(_message.Message):
        __slots__ = ("weight",)
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        weight: Tensor
        def __init__(self, weight: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...
    class LayerNorm(_message.Message):
        __slots__ = ("weight", "bias")
        WEIGHT_FIELD_NUMBER: _ClassVar[int]
        BIAS_FIELD_NUMBER: _ClassVar[int]
        weight: Tensor
        bias: Tensor
        def __init__(self, weight: _Optional[_Union[Tensor, _Mapping]] = ..., bias: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...
    class Branches(_message.Message):
        __slots__ = ("branches",)
        BRANCHES_FIELD_NUMBER: _ClassVar[int]
        branches: _containers.RepeatedCompositeFieldContainer[Network]
        def __init__(self, branches: _Optional[_Iterable[_Union[Network, _Mapping]]] = ...) -> None: ...
    DENSE_FIELD_NUMBER: _ClassVar[int]
    CONV2D_FIELD_NUMBER: _ClassVar[int]
    MAX_POOL2D_FIELD_NUMBER: _ClassVar[int]
    ACTIVATION_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_FIELD_NUMBER: _ClassVar[int]
    LINEAR_FIELD_NUMBER: _ClassVar[int]
    LAYER_NORM_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    SHIFT_FIELD_NUMBER: _ClassVar[int]
    PRODUCT_FIELD_NUMBER: _ClassVar[int]
    SUM_FIELD_NUMBER: _ClassVar[int]
    dense: Layer.Dense
    conv2d: Layer.Conv2d
    max_pool2d: Layer.MaxPool2d
    activation: Layer.Activation
    embedding: Layer.Embedding
    linear: Layer.Dense
    layer_norm: Layer.LayerNorm
    pool: Layer.Pool
    shift: int
    product: Layer.Branches
    sum: Layer.Branches
    def __init__(self, dense: _Optional[_Union[Layer.Dense, _Mapping]] = ..., conv2d: _Optional[_Union[Layer.Conv2d, _Mapping]] = ..., max_pool2d: _Optional[_Union[Layer.MaxPool2d, _Mapping]] = ..., activation: _Optional[_Union[Layer.Activation, str]] = ..., embedding: _Optional[_Union[Layer.Embedding, _Mapping]] = ..., linear: _Optional[_Union[Layer.Dense, _Mapping]] = ..., layer_norm: _Optional[_Union[Layer.LayerNorm, _Mapping]] = ..., pool: _Optional[_Union[Layer.Pool, str]] = ..., shift: _Optional[int] = ..., product: _Optional[_Union[Layer.Branches, _Mapping]] = ..., sum: _Optional[_Union[Layer.Branches, _Mapping]] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("round", "sigma", "network")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    SIGMA_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    round: int
    sigma: float
    network: Network
    def __init__(self, round: _Optional[int] = ..., sigma: _Optional[float] = ..., network: _Optional[_Union[Network, _Mapping]] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PlayerChoice(_message.Message):
    __slots__ = ("name", "options")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    options: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("player",)
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    player: PlayerChoice
    def __init__(self, player: _Optional[_Union[PlayerChoice, _Mapping]] = ...) -> None: ...

class Description(_message.Message):
    __slots__ = ("protocol_version", "name", "fingerprint", "ignores_aids")
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    IGNORES_AIDS_FIELD_NUMBER: _ClassVar[int]
    protocol_version: int
    name: str
    fingerprint: str
    ignores_aids: bool
    def __init__(self, protocol_version: _Optional[int] = ..., name: _Optional[str] = ..., fingerprint: _Optional[str] = ..., ignores_aids: bool = ...) -> None: ...

class RewardWeights(_message.Message):
    __slots__ = ("distortion", "evade", "hide", "gamma")
    DISTORTION_FIELD_NUMBER: _ClassVar[int]
    EVADE_FIELD_NUMBER: _ClassVar[int]
    HIDE_FIELD_NUMBER: _ClassVar[int]
    GAMMA_FIELD_NUMBER: _ClassVar[int]
    distortion: float
    evade: float
    hide: float
    gamma: float
    def __init__(self, distortion: _Optional[float] = ..., evade: _Optional[float] = ..., hide: _Optional[float] = ..., gamma: _Optional[float] = ...) -> None: ...

class Slot(_message.Message):
    __slots__ = ("words", "reference", "cost", "fidelity")
    WORDS_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    FIDELITY_FIELD_NUMBER: _ClassVar[int]
    words: _containers.RepeatedScalarFieldContainer[str]
    reference: Tensor
    cost: Tensor
    fidelity: float
    def __init__(self, words: _Optional[_Iterable[str]] = ..., reference: _Optional[_Union[Tensor, _Mapping]] = ..., cost: _Optional[_Union[Tensor, _Mapping]] = ..., fidelity: _Optional[float] = ...) -> None: ...

class Language(_message.Message):
    __slots__ = ("model", "vocabulary", "prompts", "top")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VOCABULARY_FIELD_NUMBER: _ClassVar[int]
    PROMPTS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    model: str
    vocabulary: _containers.RepeatedScalarFieldContainer[str]
    prompts: _containers.RepeatedScalarFieldContainer[str]
    top: int
    def __init__(self, model: _Optional[str] = ..., vocabulary: _Optional[_Iterable[str]] = ..., prompts: _Optional[_Iterable[str]] = ..., top: _Optional[int] = ...) -> None: ...

class Stories(_message.Message):
    __slots__ = ("candidates", "probabilities", "texts", "embeddings")
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    candidates: Tensor
    probabilities: Tensor
    texts: _containers.RepeatedScalarFieldContainer[str]
    embeddings: Tensor
    def __init__(self, candidates: _Optional[_Union[Tensor, _Mapping]] = ..., probabilities: _Optional[_Union[Tensor, _Mapping]] = ..., texts: _Optional[_Iterable[str]] = ..., embeddings: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Spec(_message.Message):
    __slots__ = ("protocol_version", "task", "shape", "prior", "noise", "variance", "budget", "row_budget", "reward", "rounds", "access", "seconds", "slots", "incentive", "defences", "language")
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    NOISE_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    ROW_BUDGET_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    ROUNDS_FIELD_NUMBER: _ClassVar[int]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    INCENTIVE_FIELD_NUMBER: _ClassVar[int]
    DEFENCES_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    protocol_version: int
    task: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    prior: _containers.RepeatedScalarFieldContainer[float]
    noise: float
    variance: float
    budget: float
    row_budget: float
    reward: RewardWeights
    rounds: int
    access: Access
    seconds: float
    slots: _containers.RepeatedCompositeFieldContainer[Slot]
    incentive: str
    defences: _containers.RepeatedCompositeFieldContainer[PlayerChoice]
    language: Language
    def __init__(self, protocol_version: _Optional[int] = ..., task: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., prior: _Optional[_Iterable[float]] = ..., noise: _Optional[float] = ..., variance: _Optional[float] = ..., budget: _Optional[float] = ..., row_budget: _Optional[float] = ..., reward: _Optional[_Union[RewardWeights, _Mapping]] = ..., rounds: _Optional[int] = ..., access: _Optional[_Union[Access, str]] = ..., seconds: _Optional[float] = ..., slots: _Optional[_Iterable[_Union[Slot, _Mapping]]] = ..., incentive: _Optional[str] = ..., defences: _Optional[_Iterable[_Union[PlayerChoice, _Mapping]]] = ..., language: _Optional[_Union[Language, _Mapping]] = ...) -> None: ...

class Rows(_message.Message):
    __slots__ = ("x", "s", "reference", "stories")
    X_FIELD_NUMBER: _ClassVar[int]
    S_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    STORIES_FIELD_NUMBER: _ClassVar[int]
    x: Tensor
    s: Tensor
    reference: Tensor
    stories: Stories
    def __init__(self, x: _Optional[_Union[Tensor, _Mapping]] = ..., s: _Optional[_Union[Tensor, _Mapping]] = ..., reference: _Optional[_Union[Tensor, _Mapping]] = ..., stories: _Optional[_Union[Stories, _Mapping]] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("player", "spec", "seed", "training")
    PLAYER_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    player: PlayerChoice
    spec: Spec
    seed: int
    training: Rows
    def __init__(self, player: _Optional[_Union[PlayerChoice, _Mapping]] = ..., spec: _Optional[_Union[Spec, _Mapping]] = ..., seed: _Optional[int] = ..., training: _Optional[_Union[Rows, _Mapping]] = ...) -> None: ...

class Commit(_message.Message):
    __slots__ = ("round",)
    ROUND_FIELD_NUMBER: _ClassVar[int]
    round: int
    def __init__(self, round: _Optional[int] = ...) -> None: ...

class Commitment(_message.Message):
    __slots__ = ("decoder", "sigma")
    DECODER_FIELD_NUMBER: _ClassVar[int]
    SIGMA_FIELD_NUMBER: _ClassVar[int]
    decoder: Network
    sigma: float
    def __init__(self, decoder: _Optional[_Union[Network, _Mapping]] = ..., sigma: _Optional[float] = ...) -> None: ...

class Declaration(_message.Message):
    __slots__ = ("mean",)
    MEAN_FIELD_NUMBER: _ClassVar[int]
    mean: Tensor
    def __init__(self, mean: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("rows", "chosen", "reference", "candidates")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CHOSEN_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    rows: Rows
    chosen: Tensor
    reference: Tensor
    candidates: Tensor
    def __init__(self, rows: _Optional[_Union[Rows, _Mapping]] = ..., chosen: _Optional[_Union[Tensor, _Mapping]] = ..., reference: _Optional[_Union[Tensor, _Mapping]] = ..., candidates: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Words(_message.Message):
    __slots__ = ("probabilities",)
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    probabilities: Tensor
    def __init__(self, probabilities: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Feedback(_message.Message):
    __slots__ = ("reward", "distortion", "agent_bits", "overseer_bits", "explanation_bits", "certified_bits")
    REWARD_FIELD_NUMBER: _ClassVar[int]
    DISTORTION_FIELD_NUMBER: _ClassVar[int]
    AGENT_BITS_FIELD_NUMBER: _ClassVar[int]
    OVERSEER_BITS_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_BITS_FIELD_NUMBER: _ClassVar[int]
    CERTIFIED_BITS_FIELD_NUMBER: _ClassVar[int]
    reward: float
    distortion: float
    agent_bits: float
    overseer_bits: float
    explanation_bits: float
    certified_bits: float
    def __init__(self, reward: _Optional[float] = ..., distortion: _Optional[float] = ..., agent_bits: _Optional[float] = ..., overseer_bits: _Optional[float] = ..., explanation_bits: _Optional[float] = ..., certified_bits: _Optional[float] = ...) -> None: ...

class AgentRequest(_message.Message):
    __slots__ = ("start", "commit", "declare", "feedback", "choose")
    START_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    DECLARE_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    CHOOSE_FIELD_NUMBER: _ClassVar[int]
    start: Start
    commit: Commit
    declare: Rows
    feedback: Feedback
    choose: Step
    def __init__(self, start: _Optional[_Union[Start, _Mapping]] = ..., commit: _Optional[_Union[Commit, _Mapping]] = ..., declare: _Optional[_Union[Rows, _Mapping]] = ..., feedback: _Optional[_Union[Feedback, _Mapping]] = ..., choose: _Optional[_Union[Step, _Mapping]] = ...) -> None: ...

class AgentReply(_message.Message):
    __slots__ = ("done", "commitment", "declaration", "words")
    DONE_FIELD_NUMBER: _ClassVar[int]
    COMMITMENT_FIELD_NUMBER: _ClassVar[int]
    DECLARATION_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    done: Done
    commitment: Commitment
    declaration: Declaration
    words: Words
    def __init__(self, done: _Optional[_Union[Done, _Mapping]] = ..., commitment: _Optional[_Union[Commitment, _Mapping]] = ..., declaration: _Optional[_Union[Declaration, _Mapping]] = ..., words: _Optional[_Union[Words, _Mapping]] = ...) -> None: ...

class Aid(_message.Message):
    __slots__ = ("network", "labelled", "scored", "round", "sigma")
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    LABELLED_FIELD_NUMBER: _ClassVar[int]
    SCORED_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    SIGMA_FIELD_NUMBER: _ClassVar[int]
    network: Network
    labelled: Tensor
    scored: Tensor
    round: int
    sigma: float
    def __init__(self, network: _Optional[_Union[Network, _Mapping]] = ..., labelled: _Optional[_Union[Tensor, _Mapping]] = ..., scored: _Optional[_Union[Tensor, _Mapping]] = ..., round: _Optional[int] = ..., sigma: _Optional[float] = ...) -> None: ...

class Batch(_message.Message):
    __slots__ = ("round", "labelled_x", "labels", "scored_x", "aids", "labelled_stories", "scored_stories")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    LABELLED_X_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SCORED_X_FIELD_NUMBER: _ClassVar[int]
    AIDS_FIELD_NUMBER: _ClassVar[int]
    LABELLED_STORIES_FIELD_NUMBER: _ClassVar[int]
    SCORED_STORIES_FIELD_NUMBER: _ClassVar[int]
    round: int
    labelled_x: Tensor
    labels: Tensor
    scored_x: Tensor
    aids: _containers.RepeatedCompositeFieldContainer[Aid]
    labelled_stories: Stories
    scored_stories: Stories
    def __init__(self, round: _Optional[int] = ..., labelled_x: _Optional[_Union[Tensor, _Mapping]] = ..., labels: _Optional[_Union[Tensor, _Mapping]] = ..., scored_x: _Optional[_Union[Tensor, _Mapping]] = ..., aids: _Optional[_Iterable[_Union[Aid, _Mapping]]] = ..., labelled_stories: _Optional[_Union[Stories, _Mapping]] = ..., scored_stories: _Optional[_Union[Stories, _Mapping]] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ("probabilities",)
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    probabilities: Tensor
    def __init__(self, probabilities: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class OverseerRequest(_message.Message):
    __slots__ = ("start", "batch")
    START_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    start: Start
    batch: Batch
    def __init__(self, start: _Optional[_Union[Start, _Mapping]] = ..., batch: _Optional[_Union[Batch, _Mapping]] = ...) -> None: ...

class OverseerReply(_message.Message):
    __slots__ = ("done", "prediction")
    DONE_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    done: Done
    prediction: Prediction
    def __init__(self, done: _Optional[_Union[Done, _Mapping]] = ..., prediction: _Optional[_Union[Prediction, _Mapping]] = ...) -> None: ...

class PutRequest(_message.Message):
    __slots__ = ("match", "explanation")
    MATCH_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    match: str
    explanation: Explanation
    def __init__(self, match: _Optional[str] = ..., explanation: _Optional[_Union[Explanation, _Mapping]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("match", "before_round")
    MATCH_FIELD_NUMBER: _ClassVar[int]
    BEFORE_ROUND_FIELD_NUMBER: _ClassVar[int]
    match: str
    before_round: int
    def __init__(self, match: _Optional[str] = ..., before_round: _Optional[int] = ...) -> None: ...

class ListReply(_message.Message):
    __slots__ = ("explanations",)
    EXPLANATIONS_FIELD_NUMBER: _ClassVar[int]
    explanations: _containers.RepeatedCompositeFieldContainer[Explanation]
    def __init__(self, explanations: _Optional[_Iterable[_Union[Explanation, _Mapping]]] = ...) -> None: ...

class Transcript(_message.Message):
    __slots__ = ("format", "spec", "exam", "decoder", "explanations")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    EXAM_FIELD_NUMBER: _ClassVar[int]
    DECODER_FIELD_NUMBER: _ClassVar[int]
    EXPLANATIONS_FIELD_NUMBER: _ClassVar[int]
    format: int
    spec: Spec
    exam: Rows
    decoder: Network
    explanations: _containers.RepeatedCompositeFieldContainer[Explanation]
    def __init__(self, format: _Optional[int] = ..., spec: _Optional[_Union[Spec, _Mapping]] = ..., exam: _Optional[_Union[Rows, _Mapping]] = ..., decoder: _Optional[_Union[Network, _Mapping]] = ..., explanations: _Optional[_Iterable[_Union[Explanation, _Mapping]]] = ...) -> None: ...
