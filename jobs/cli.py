"""The `outfit` command. A stage's module is imported only when it is called, which keeps `--help` quick."""

import importlib
import sys

# name: (module in jobs/, function, summary)
COMMANDS = {
    "demo": ("demo", "demo", "Run the whole pipeline on a drawn wardrobe."),
    "run": ("run", "run", "Ingest, extract, train and evaluate; finished stages are skipped."),
    "ingest": ("ingest", "ingest", "Read a catalog and its outfits into a workspace."),
    "rules": ("ingest", "rules", "Print the built-in styling rules, to edit."),
    "extract": ("extract", "extract", "Encode the photos that are new or changed."),
    "train": ("train", "train", "Train a model."),
    "tune": ("tune", "tune", "Search for the best settings, and store the best model."),
    "evaluate": ("evaluate", "evaluate", "Measure a model beside the baselines, and write a report."),
    "generate": ("generate", "generate", "Make looks for one request, a file of requests or the whole catalog."),
    "complete": ("ask", "complete", "Suggest items that go with the given ones."),
    "replace": ("ask", "replace", "Swap one item of a look."),
    "score": ("ask", "score", "Say how well items go together, from 0 to 1."),
    "explain": ("ask", "explain", "Say what clashes, and offer items that mend it."),
    "recommend": ("ask", "recommend", "Find a wish list's style, with items and looks in it."),
    "similar": ("ask", "similar", "Find items that could stand in for one."),
    "look": ("ask", "look", "Describe these very items as a look, with its id."),
    "looks": ("ask", "looks", "Show the looks on an item's product page."),
    "queue": ("ask", "queue", "List the looks that wait for review."),
    "curate": ("curate", "curate", "Approve, edit, reject or ban, undo that, or list the decisions."),
    "styles": ("ask", "styles", "List a model's styles, or rename them."),
    "update": ("update", "update", "Add, change or remove items in a model, without retraining."),
    "versions": ("versions", "versions", "List the versions that a model keeps."),
    "rollback": ("versions", "rollback", "Go back to an earlier version of a model."),
    "serve": ("serve", "serve", "Serve a model over HTTP, with the studio."),
    "submit": ("submit", "submit", "Run any of these commands on a Ray cluster."),
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h"):
        commands = "\n".join(f"  {command:<10} {summary}" for command, (_, _, summary) in COMMANDS.items())
        print(f"Usage: outfit COMMAND [OPTIONS]\n\n{commands}\n\n`outfit COMMAND --help` lists a command's options.")
        return
    if name not in COMMANDS:
        from outfit.core.errors import did_you_mean

        print(f'error: there is no command "{name}".{did_you_mean(name, COMMANDS)}', file=sys.stderr)
        sys.exit(2)

    from jobs.command import run_command

    module, function, _ = COMMANDS[name]
    run_command(getattr(importlib.import_module(f"jobs.{module}"), function), arguments, f"outfit {name}")


if __name__ == "__main__":
    main()
