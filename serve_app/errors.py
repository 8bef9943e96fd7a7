"""The mapping from exceptions to HTTP statuses. No response names a path on the server."""

import logging
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from ray.exceptions import RayActorError
from ray.serve.exceptions import RayServeException

from outfit.core.errors import ConflictError, OutfitError, StorageError, UnknownItemError, describe_invalid
from outfit.storage.locks import BusyError
from serve_app.schemas import problem_response

logger = logging.getLogger("ray.serve")

STORAGE_RETRY_AFTER_SECONDS = 10
STATUS_DESCRIPTIONS = {
    400: "The body cannot be read",
    401: "The key is missing or wrong",
    403: "The server was started without the key that this request needs",
    404: "An item is not in the catalog",
    408: "The body took too long to arrive",
    409: "The request conflicts with the stored state, and fails again if it is repeated unchanged",
    413: "The body is too large",
    422: "A field is wrong, or nothing meets the request",
    503: "The server is overloaded, or its storage or encoder is unavailable: retry after `Retry-After` seconds",
}


class UnavailableError(Exception):
    """A temporary server-side failure (HTTP 503). The message is sent to the client, so it must contain no path."""


def add_error_handlers(api: FastAPI, model_directory: str) -> None:
    @api.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Any, error: Any) -> Response:
        return problem_response(422, describe_invalid(error, skipped_places=1))

    @api.exception_handler(OutfitError)
    async def handle_request_error(_: Any, error: OutfitError) -> Response:
        status = 404 if isinstance(error, UnknownItemError) else 409 if isinstance(error, ConflictError) else 422
        return problem_response(status, str(error).replace(model_directory, "the model directory"))

    @api.exception_handler(StorageError)
    @api.exception_handler(OSError)
    async def handle_storage_error(_: Any, error: Exception) -> Response:
        logger.error("Storage failure: %s: %s", type(error).__name__, error)
        if isinstance(error, BusyError):
            detail = "Nothing was changed: another writer holds the model's lock."
        else:
            detail = "The model's storage is unavailable or damaged. The server's log has the cause."
        return problem_response(503, detail, {"Retry-After": str(STORAGE_RETRY_AFTER_SECONDS)})

    @api.exception_handler(UnavailableError)
    async def handle_unavailable_error(_: Any, error: UnavailableError) -> Response:
        return problem_response(503, str(error), {"Retry-After": "1"})

    @api.exception_handler(RayServeException)
    @api.exception_handler(RayActorError)
    async def handle_encoder_outage(_: Any, error: Exception) -> Response:
        return problem_response(503, "The photo and text encoder is busy or restarting.", {"Retry-After": "1"})

    @api.exception_handler(Exception)
    async def handle_unexpected_error(_: Any, error: Exception) -> Response:
        return problem_response(500, "The server failed. Its log says why.")
