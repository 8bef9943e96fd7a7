"""The most that an outfit or a request may hold."""

MAX_ITEMS = 32
MAX_WISH_LIST = 2_000
MAX_LOOKS = 20
MAX_SUGGESTIONS = 1_000
MAX_BEAM_WIDTH = 256
MAX_ID_LIST = 1_000_000
MAX_PHOTOS = 4
MAX_DECISIONS = 1_000_000
# One process cannot keep a GPU busy: it also reads headers, makes thumbnails and writes parts.
ENCODERS_PER_GPU = 4
