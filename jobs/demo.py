"""`outfit demo`: the whole pipeline on a drawn wardrobe."""

import shlex
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.command import SetOption, parse_overrides, run_command
from jobs.session import locked, ray_session
from outfit.core.console import console
from outfit.core.errors import OutfitError
from outfit.core.results import Look
from outfit.storage.versions import find_stored
from outfit.storage.workspace import Workspace

RECIPE = "default"
CAPTION = "Synthetic data: a drawn wardrobe with planted styles. The model found and named the styles by itself."


def demo(
    out: Annotated[str, typer.Option(metavar="WORK", help="A local folder for the demo's files.")] = "demo-work",
    overrides: SetOption = None,
) -> None:
    """Draw a wardrobe, learn its styles, serve the model, and dress one item in each style."""
    began = time.perf_counter()
    picture = run_demo(Workspace(out), parse_overrides(overrides))
    console.print(
        f"\nDone in {time.perf_counter() - began:.0f} s. The looks, as a picture: {picture}\n\n"
        "To serve this model, with the studio at http://127.0.0.1:8000:\n"
        f"  outfit serve {shlex.quote(f'{out}/models/{RECIPE}')}\n"
        f"To use your own data, laid out like the files in {out}/wardrobe:\n"
        "  outfit run --items items.csv --outfits outfits.csv --out work    # the outfits are optional"
    )


def run_demo(workspace: Workspace, overrides: dict[str, Any]) -> Path:
    """Returns the picture."""
    from jobs.serve import temporary_server
    from jobs.stages import RayStages
    from outfit.pipeline.ingesting import ingest_project
    from outfit.wardrobe.draw import draw_wardrobe
    from outfit.wardrobe.figure import draw_looks
    from outfit.wardrobe.planted import NEUTRAL, find_garments

    if "://" in workspace.root:
        raise OutfitError(f"The demo draws its photos into a local folder, not {workspace.root}.")
    wardrobe = Path(workspace.root, "wardrobe")
    if find_stored(workspace.dataset, "dataset") and not (wardrobe / "planted_styles.csv").exists():
        raise OutfitError(f"{workspace.root} holds another dataset, which the demo would replace. Give another --out.")

    with locked(workspace):
        project = draw_wardrobe(wardrobe)
        console.print(f"Drew a synthetic wardrobe with planted styles in {wardrobe}")
        ingest_project(str(project), None, workspace)
        # A neutral item suits every style.
        (query,) = find_garments(style=NEUTRAL, shape="T-shirt", colour="black")
        with ray_session(workspace.logs):
            RayStages(workspace).run(RECIPE, overrides)
            with temporary_server(workspace.model(RECIPE)) as url:
                console.print(f'\nAsking {url}/v1/generate to dress "{query.title}" in each style:')
                looks = _look_in_each_style(url, query.item_id)

    picture = Path(workspace.reports, "styles.png")
    picture.parent.mkdir(exist_ok=True)
    draw_looks(query.item_id, looks, lambda item: wardrobe / "images" / f"{item}.jpg", CAPTION).save(picture)
    return picture


def _look_in_each_style(url: str, item_id: str) -> dict[str, Look]:
    from jobs.serve import local_client
    from outfit.wardrobe.planted import garments

    looks = {}
    with local_client() as http:
        for style in http.get(f"{url}/v1/styles").json()["styles"]:
            index = style["index"]
            body: dict[str, Any] = {"items": [item_id], "style": {index: 1}, "n": 1, "require": ["bag"]}
            response = http.post(f"{url}/v1/generate", json=body)
            response.raise_for_status()
            look = Look(**response.json()["outfits"][0])
            heading = f"Style {index}: {style['label']} ({look.style[index]:.0%} achieved)"
            console.print(f"  {heading}\n    {', '.join(garments()[each].title for each in look.item_ids)}")
            looks[heading] = look
    return looks


if __name__ == "__main__":
    run_command(demo)
