"""Files, locks and versions, on a disk or on S3."""
