"""How much of a secret in a prompt a language model's replies give away, and a guard that caps it.

With the model in hand, nothing has to be learned. A reply is scored under each value of the secret, and Bayes's rule
then gives the best reader that can exist. What that reader gains on average is the mutual information between the
secret and the reply, so only sampling error is left.

This package can be imported without torch.
"""

from .api import certify, guard
from .certificate import Certificate

__all__ = ["Certificate", "certify", "guard"]
