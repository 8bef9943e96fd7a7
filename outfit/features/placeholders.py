"""Detection of placeholder photos, which shop systems show for products that have none."""

import pyarrow as pa
import pyarrow.compute as pc

# One photo can show the two halves of a set, and the colours or sizes of a product have one slot and category.
MIN_SHARED_SLOTS = 3
MIN_SHARED_CATEGORIES = 5
PLACEHOLDER_FILE_NAME = (
    r"(?i)(^|[/\\]|[/\\][^/\\?]*[^a-z/\\?])"
    r"(place[-_ ]?holder|no[-_ ]?(image|photo|picture)|(image|photo)[-_ ]?(not[-_ ]?available|coming[-_ ]?soon))"
    r"([^a-z/\\?][^/\\?]*)?(\?.*)?$"
)
# Completes "the photo ...", as a `PhotoError` does.
PLACEHOLDER_ERROR = "is a placeholder: its file name says so, or several types of item share it"


def find_placeholder_hashes(items: pa.Table) -> pa.Array:
    """Return the hashes of the placeholders. `items` has `photo_hash`, `image`, `slot` and `category`."""
    items = items.filter(pc.field("photo_hash").is_valid())
    has_placeholder_name = pc.match_substring_regex(items["image"], PLACEHOLDER_FILE_NAME)
    counts = items.group_by("photo_hash").aggregate([("slot", "count_distinct"), ("category", "count_distinct")])
    shared = counts.filter(
        (pc.field("slot_count_distinct") >= MIN_SHARED_SLOTS)
        | (pc.field("category_count_distinct") >= MIN_SHARED_CATEGORIES)
    )
    hashes = [*items["photo_hash"].filter(has_placeholder_name).chunks, *shared["photo_hash"].chunks]
    return pc.unique(pa.chunked_array(hashes, pa.string()))
