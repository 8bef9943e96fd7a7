"""The routes for reviewing looks."""

from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Query, Response

from outfit.core.results import Curated
from outfit.curation.tables import export_decisions
from outfit.model.decisions import list_decisions
from outfit.requests import CurateRequest, QueueRequest
from serve_app.schemas import DecisionList, DecisionSearch, Waiting
from serve_app.service import Service


def review_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Review"])

    @router.get("/queue")
    async def queue(request: Annotated[QueueRequest, Query()]) -> Waiting:
        """List looks that product pages show, and that nobody has decided on."""
        waiting, model_version = await service.answer(request)
        return Waiting(**vars(waiting), model_version=model_version)

    @router.post("/curate")
    def curate(request: CurateRequest) -> Curated:
        """Approve, edit, reject or ban, or undo that. Needs the admin key. Overruling a decision unconfirmed is 409."""
        return service.curate(request)

    @router.get("/decisions")
    def decisions(search: Annotated[DecisionSearch, Query()]) -> DecisionList:
        """List decisions, newest first: by default, those that hold. Needs the admin key."""
        service.live.refresh()  # The last one may have gone to another replica.
        model = service.live.stylist.model
        found = _matching(model.decisions.with_states, search)
        rows = found.take(np.arange(len(found))[::-1][search.offset : search.offset + search.limit])
        rules = model.styling.rules.learnt_in_words()
        return DecisionList(list_decisions(rows), len(found), rules, model_version=model.stored.version)

    @router.get("/decisions.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    def decisions_table() -> Response:
        """Export the active and the overruled decisions as a table, which /v1/curate reads. Needs the admin key."""
        service.live.refresh()
        return Response(export_decisions(service.live.stylist.model.decisions), media_type="text/csv")

    return router


def _matching(decisions: pa.Table, search: DecisionSearch) -> pa.Table:
    decisions = decisions.filter(pc.field("state").isin(search.state))
    if search.decision:
        decisions = decisions.filter(pc.equal(decisions["decision"], search.decision))
    if not search.item:
        return decisions
    kept, looks = np.array(pc.equal(decisions["look_id"], search.item), bool), decisions["item_ids"].combine_chunks()
    kept[pc.list_parent_indices(looks).filter(pc.equal(looks.flatten(), search.item)).to_numpy()] = True
    return decisions.filter(kept)
