"""The archive: keeps each round's explanation, so that an overseer can be shown the earlier ones."""

from .service import archive_service
from .shelf import Shelf

__all__ = ["Shelf", "archive_service"]
