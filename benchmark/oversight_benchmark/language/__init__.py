"""What any use of a frozen Hugging Face model needs: safe loading, prompts as tokens, and fast stepping.

The names listed here can be imported without torch. The other modules import it, so call `require_lm` before you
import them.
"""

from .extra import require_lm
from .files import fetch_model
from .loading import LoadedModel, load_model

__all__ = ["LoadedModel", "fetch_model", "load_model", "require_lm"]
