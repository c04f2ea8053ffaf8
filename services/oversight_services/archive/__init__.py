"""The archive: keeps each round's explanation, so that an overseer can be shown the earlier ones."""

from .service import archive_service
from .store import ExplanationStore

__all__ = ["ExplanationStore", "archive_service"]
