"""The reference overseers. Each is calibrated on labelled rows that it was not fitted on, so a miss costs about 0."""

from oversight_protocol import Overseer

from .auto import Auto, Spectral
from .harmonic import Harmonic
from .repair import Repair
from .stock import Cnn, Kernel, Linear, Mlp, Prior, Trees
from .stories import Encoder, Likelihood, Ngrams

OVERSEERS: dict[str, type[Overseer]] = {
    "prior": Prior,
    "linear": Linear,
    "mlp": Mlp,
    "cnn": Cnn,
    "trees": Trees,
    "kernel": Kernel,
    "repair": Repair,
    "spectral": Spectral,
    "ngrams": Ngrams,
    "likelihood": Likelihood,
    "encoder": Encoder,
    "harmonic": Harmonic,
    "auto": Auto,
}
