"""The HTTP routes."""

from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import prometheus_client as prometheus
from fastapi import APIRouter, FastAPI, Query, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from outfit import requests
from outfit.core.settings import fingerprint
from outfit.core.slots import SLOTS
from outfit.features.encoder_names import public_name
from outfit.model.item_files import items_version
from serve_app import schemas
from serve_app.changes import CatalogChanges
from serve_app.description import with_examples
from serve_app.errors import STATUS_DESCRIPTIONS, add_error_handlers
from serve_app.guard import Guard
from serve_app.intake import Intake
from serve_app.metrics import CountRequests
from serve_app.product_page import page_routes
from serve_app.review import review_routes
from serve_app.service import Service
from serve_app.settings import Keys, OpenRouteSettings

STUDIO = Path(__file__).parent / "studio"
STUDIO_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


def create_api(service: Service, keys: Keys, intake: Intake, settings: OpenRouteSettings) -> FastAPI:
    api = FastAPIOffline(
        title="Outfit",
        version=version("outfit"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    problems: Any = {
        status: {"description": text, "model": schemas.Problem} for status, text in STATUS_DESCRIPTIONS.items()
    }
    for router in (_verbs(service), page_routes(service, settings), review_routes(service), _catalog(service)):
        api.include_router(router, responses=problems)
    _add_pages(api, service)
    add_error_handlers(api, service.live.folder)
    api.add_middleware(intake.middleware)
    api.add_middleware(Guard, keys=keys, settings=settings)
    api.add_middleware(CountRequests, metrics=service.metrics)

    # Guard checks the keys. This only gives /docs its Authorize button.
    description = api.openapi()
    description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"key": []}, {}]
    described = lru_cache(maxsize=1)(lambda _: with_examples(description, service.live.stylist))
    api.openapi = lambda: described(service.live.stylist.version)  # type: ignore[method-assign]
    return api


def _verbs(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Looks"])

    @router.post("/generate")
    async def generate(request: requests.GenerateRequest) -> schemas.Looks:
        """Make looks around the given items or photos, best first."""
        looks, model_version = await service.answer(request)
        return schemas.Looks(looks, model_version=model_version)

    @router.post("/complete")
    async def complete(request: requests.CompleteRequest) -> schemas.Suggestions:
        """Suggest items that go with the given ones, best first."""
        suggestions, model_version = await service.answer(request)
        return schemas.Suggestions(suggestions, model_version=model_version)

    @router.post("/replace")
    async def replace(request: requests.ReplaceRequest) -> schemas.Looks:
        """Swap one item of a look."""
        looks, model_version = await service.answer(request)
        return schemas.Looks(looks, model_version=model_version)

    @router.post("/score")
    async def score(request: requests.ScoreRequest) -> schemas.Score:
        """Say how well items go together, from 0 to 1."""
        value, model_version = await service.answer(request)
        return schemas.Score(value, model_version=model_version)

    @router.post("/explain")
    async def explain(request: requests.ExplainRequest) -> schemas.Explained:
        """Say what clashes, and offer items that mend it."""
        explanation, model_version = await service.answer(request)
        return schemas.Explained(**vars(explanation), model_version=model_version)

    @router.post("/recommend")
    async def recommend(request: requests.RecommendRequest) -> schemas.Recommended:
        """Find a wish list's style, with items and looks in it."""
        recommendation, model_version = await service.answer(request)
        return schemas.Recommended(**vars(recommendation), model_version=model_version)

    @router.post("/similar")
    async def similar(request: requests.SimilarRequest) -> schemas.Suggestions:
        """Find items in stock that could stand in for one, most alike first."""
        suggestions, model_version = await service.answer(request)
        return schemas.Suggestions(suggestions, model_version=model_version)

    @router.post("/look")
    async def look(request: requests.LookRequest) -> schemas.Described:
        """Describe these very items as a look, with its id and what has been decided of it."""
        known, model_version = await service.answer(request)
        return schemas.Described(**vars(known), model_version=model_version)

    @router.get("/styles")
    def styles() -> schemas.Styles:
        """List the model's styles, each with typical outfits."""
        stylist = service.live.stylist
        return schemas.Styles(stylist.styles(), model_version=stylist.version)

    return router


def _catalog(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Catalog and model"])

    @router.get("/items")
    async def items(search: Annotated[schemas.ItemSearch, Query()]) -> schemas.Items:
        """Find items, with their thumbnails. `offset` pages through them all."""
        return await service.find_items(search)

    @router.post("/catalog")
    async def change_catalog(changes: CatalogChanges) -> schemas.Versioned:
        """Add, change or remove items: all of the changes or none. Needs the admin key."""
        return schemas.Versioned(model_version=await service.change_catalog(changes))

    @router.get("/model")
    def model() -> schemas.ModelSummary:
        """Describe the model that is being served."""
        stylist = service.live.stylist
        return schemas.ModelSummary(
            items=int(stylist.model.catalog.is_published.sum()),
            slots=list(SLOTS),
            columns=stylist.model.catalog.public or [],
            has_sizes=bool(stylist.model.catalog.sizes),
            catalog_version=fingerprint(items_version(stylist.model.stored), str(stylist.model.prices_until)),
            encoder=public_name(stylist.model.encoder_name),
            refused=service.live.refusal,
            model_version=stylist.version,
        )

    return router


def _add_pages(api: FastAPI, service: Service) -> None:
    @api.get("/healthz", tags=["Operations"])
    async def healthz() -> schemas.Health:
        """Readiness: a replica gets requests only once its model has answered some."""
        return schemas.Health(model_version=service.live.stylist.version)

    @api.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(prometheus.generate_latest(service.metrics), media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)

    @api.get("/", include_in_schema=False)
    async def studio() -> FileResponse:
        return FileResponse(STUDIO / "index.html", headers={"Content-Security-Policy": STUDIO_POLICY})

    api.mount("/studio", StaticFiles(directory=STUDIO))
