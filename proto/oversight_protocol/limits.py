"""The protocol's version and its stated limits."""

PROTOCOL_VERSION = 1

MAX_MESSAGE_BYTES = 256 * 2**20
MAX_VALUE = 1e6  # of a declared mean, and of sigma
MAX_ARCHIVED = 64
MAX_AID_COLUMNS = 2048
MAX_REASON_CHARACTERS = 1000  # gRPC turns a long status text into an unrelated error

MAX_LAYERS = 16
MAX_PARAMETERS = 500_000
MAX_LAYER_VALUES = 65_536
MAX_MULTIPLY_ADDS = 8_000_000
MAX_ROW_VALUES = 150_000  # as `Network.values_per_row` counts them
