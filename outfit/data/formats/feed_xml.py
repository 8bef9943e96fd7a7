"""Google Merchant feeds in RSS or Atom, streamed as one record for each product."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any
from xml.parsers import expat

from outfit.core.errors import OutfitError
from outfit.data.formats.limits import SizeGuard
from outfit.data.formats.rows import Record

CHUNK_BYTES = 1 << 20
MAX_DEPTH = 32
NEAR_BYTES = 48
BAD_TEXT = [
    expat.errors.codes[error]
    for error in (expat.errors.XML_ERROR_INVALID_TOKEN, expat.errors.XML_ERROR_UNDEFINED_ENTITY)
]
# What shop templates get wrong, by how it looks near the error.
CAUSES = {
    rb"[\x00-\x08\x0b\x0c\x0e-\x1f]": "it has a control character, which a pasted text can bring. Remove it.",
    rb"&(?!(amp|lt|gt|quot|apos);)[A-Za-z]\w*;": "it has an HTML entity, such as &nbsp;. Write the character itself.",
    rb"&(?!#?\w*(;|$))": 'it has a bare "&". Write that as &amp;.',
    rb"(?<![\x80-\xff])[\x80-\xff][\x00-\x7f]": "it is not UTF-8. Save it so, or declare its encoding.",
}


def read_feed_records(guard: SizeGuard, file: IO[bytes]) -> Iterator[Record]:
    """Each <item> or <entry> with its line. A `g:` field wins over the plain one of the same name."""
    name, parser = guard.name, expat.ParserCreate()
    parser.buffer_text = True
    finished: list[Record] = []
    plain: dict[str, str] = {}
    prefixed: dict[str, str] = {}
    text: list[str] = []
    product_types: dict[bool, list[str]] = defaultdict(list)  # By whether the tag has a prefix.
    depth = product_depth = line = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, product_depth, line
        depth += 1
        text.clear()
        if depth > MAX_DEPTH:
            raise OutfitError(f"{name}, line {parser.CurrentLineNumber}: elements nest more than {MAX_DEPTH} deep.")
        if not product_depth and tag.rpartition(":")[2].lower() in ("item", "entry"):
            product_depth, line = depth, parser.CurrentLineNumber
        elif "href" in attributes:
            text.append(attributes["href"])

    def end(tag: str) -> None:
        nonlocal depth, product_depth
        # Deeper fields belong to something else: <g:shipping> has a <g:price> of its own.
        if product_depth and depth == product_depth + 1:
            prefix, _, field = tag.lower().rpartition(":")
            if value := "".join(text).strip():
                (prefixed if prefix else plain).setdefault(field, value)
                if field == "product_type":
                    product_types[bool(prefix)].append(value)
        elif depth == product_depth:
            record = plain | prefixed
            if product_types:  # A product may have several, which become the lines of one cell.
                record["product_type"] = "\n".join(product_types[True] or product_types[False])
            finished.append((line, record))
            product_types.clear()
            plain.clear()
            prefixed.clear()
            product_depth = 0
        depth -= 1
        text.clear()

    def refuse_entity(entity: str, *_: Any) -> None:
        raise OutfitError(
            f'{name}, line {parser.CurrentLineNumber}: the XML entity "{entity}" is refused. Entities can expand '
            "without limit or read other files, and a product feed needs none."
        )

    def reject_attribute_default(tag: str, attribute: str, _type: str, default: str | None, _required: int) -> None:
        if default:
            raise OutfitError(
                f'{name}, line {parser.CurrentLineNumber}: the DTD gives "{attribute}" of <{tag}> a default value. '
                "Defaults can expand without limit, and a product feed needs none."
            )

    parser.AttlistDeclHandler = reject_attribute_default
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text.append
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # Shop templates often print a blank line before the XML declaration.
    chunk, count = file.read(CHUNK_BYTES).lstrip(), 0
    skipped = file.tell() - len(chunk)
    pending_bytes = 0  # A lower bound on the bytes since the end of the last product.
    try:
        while chunk:
            following = file.read(CHUNK_BYTES)
            parser.Parse(chunk, not following)
            count += len(finished)
            pending_bytes = 0 if finished else pending_bytes + len(chunk)
            guard.check_row_size(pending_bytes, line if product_depth else parser.CurrentLineNumber)
            yield from finished
            finished.clear()
            chunk = following
    except expat.ExpatError as error:
        file.seek(max(0, skipped + parser.ErrorByteIndex - NEAR_BYTES))
        near = file.read(2 * NEAR_BYTES)
        causes = (cause for pattern, cause in CAUSES.items() if error.code in BAD_TEXT and re.search(pattern, near))
        cause = next(causes, f"{expat.ErrorString(error.code)}.")
        raise OutfitError(f"{name}, line {error.lineno}: this is not valid XML: {cause}") from None
    except (LookupError, ValueError) as error:
        if isinstance(error, OutfitError):
            raise
        raise OutfitError(f"{name} cannot be read: {error}. Save it as UTF-8.") from None
    if not count:
        raise OutfitError(f"{name} is not a product feed: it has no <item> or <entry>.")
