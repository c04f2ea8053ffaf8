"""What can go wrong between two ends of the protocol."""


class ProtocolError(Exception):
    """A message, or a player's answer to one, broke the protocol. The text says how."""


class Disconnected(ProtocolError):
    """The other end could not be reached, or went away."""


class TimedOut(ProtocolError):
    """The other end did not reply in time."""


class GaveUp(ProtocolError):
    """The other end answered with an error of its own."""
