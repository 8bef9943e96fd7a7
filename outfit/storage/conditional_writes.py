"""Compare-and-swap on one S3 object, by its ETag."""

from outfit.core.errors import StorageError
from outfit.storage.files import filesystem

PRECONDITION_ERROR_CODES = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


def get_etag(uri: str) -> str | None:
    """Return None if the object does not exist."""
    try:
        return filesystem(uri).info(uri)["ETag"]
    except FileNotFoundError:
        return None


def put_if_unchanged(uri: str, content: bytes, expected_etag: str | None, writer_prefix: bytes) -> str | None:
    """Write `content` if the object has `expected_etag`, or is absent for None. Return the new ETag, or None.

    A request whose response was lost is retried, and then fails its own precondition. An object that starts with
    `writer_prefix` therefore counts as written by this caller.
    """
    s3 = filesystem(uri)
    bucket, key, _ = s3.split_path(uri)
    precondition = {"IfMatch": expected_etag} if expected_etag else {"IfNoneMatch": "*"}
    try:
        return s3.call_s3("put_object", Bucket=bucket, Key=key, Body=content, **precondition)["ETag"]
    except OSError as error:
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        if code == "NoSuchBucket":
            raise StorageError(f"There is no bucket s3://{bucket}.") from None
        if code not in PRECONDITION_ERROR_CODES:
            raise
    try:
        etag = get_etag(uri)
        return etag if s3.cat_file(uri).startswith(writer_prefix) else None
    except FileNotFoundError:
        return None
