import base64
import json
import tracemalloc
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from jobs.batch import job
from jobs.batch.entries import Entry, file_entries
from jobs.batch.ledger import Ledger
from jobs.batch.output import SHARD_SIZE, Output
from jobs.batch.summary import Summary
from jobs.command import run_command
from jobs.generate import generate, generate_looks
from outfit.core.errors import OutfitError
from outfit.evaluation.generation import wearable_ids
from outfit.storage.files import filesystem
from outfit.stylist import Stylist


@pytest.fixture
def tops(stylist):
    return [item for item in stylist.model.catalog.items.to_pylist() if item["slot"] == "top"]


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_capped_batch_on_s3_resumes_with_no_row_lost_or_doubled(
    ray_cluster, s3_bucket, model_folder, stylist, capsys
):
    out, files = f"{s3_bucket}/looks [1]", filesystem(s3_bucket)
    generate_looks(model_folder, None, out, {"n": 1}, cap=12)
    first = files.cat_file(f"{out}/part-000000.parquet")
    files.rm([f"{out}/part-000001.parquet", f"{out}/_SUCCESS"])
    generate_looks(model_folder, None, out, {"n": 1}, cap=12)

    assert "1 of 2 parts are already written" in capsys.readouterr().out
    assert files.cat_file(f"{out}/part-000000.parquet") == first
    rows = pq.read_table(out.removeprefix("s3://"), filesystem=files).to_pylist()
    assert [row["query"] for row in rows] == [[item] for item in wearable_ids(stylist.model.catalog.items).to_pylist()]
    assert all(row["valid"] for row in rows)
    assert max(Counter(item for row in rows for item in row["item_ids"] if item not in row["query"]).values()) == 12
    assert files.cat_file(f"{out}/_sample.html").count(b'<figure class="look">') == 50


def test_a_bad_request_costs_its_own_row(in_process, model_folder, stylist, tops, tmp_path):
    item = tops[0]["item_id"]
    faults = {
        '{"items": ["nope"]}': '"nope" is not in the catalog',
        '{"items": [': "not valid JSON",
        "[1]": "is a JSON object",
        "{}": 'no "items"',
        '{"items": ["\\ud800"]}': "items",
        json.dumps({"items": [item], "budgt": 1}): "budgt: no such setting",
        json.dumps({"items": [item], "budget": 0.01}): "budget",
        json.dumps({"items": [item], "style": 99}): "99",
        json.dumps({"items": [item], "photos": [{"data": "anVuaw=="}]}): "photo 1 is not an image",
        json.dumps({"items": [item], "photos": 3}): "photos",
        json.dumps({"items": [item], "rules": "[" * 2000}): "",
        json.dumps({"items": [item], "rules": "most: 2024-13-45"}): "",
        '{"items": ["caf\udce9"]}': "not UTF-8",
    }
    good = json.dumps({"id": 7, "items": [item], "style": {"0": 0.6, "1": 0.4}})
    (tmp_path / "asks.jsonl").write_text("\n".join([*faults, "", good]), errors="surrogateescape")
    generate_looks(model_folder, f"{tmp_path}/asks.jsonl", f"{tmp_path}/looks.jsonl", {"n": 2})

    *failed, best, second = rows_of(tmp_path / "looks.jsonl")
    assert [row["line"] for row in failed] == list(range(1, len(faults) + 1))
    assert all(message in row["error"] for row, message in zip(failed, faults.values(), strict=True))
    assert (best["line"], best["request_id"], best["asked_style"]) == (len(faults) + 2, "7", "0=0.6,1=0.4")
    alone = stylist.generate([item], style={0: 0.6, 1: 0.4}, n=2)
    assert [best["item_ids"], second["item_ids"]] == [look.item_ids for look in alone]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["asks.jsonl", "looks.jsonl", "looks.sample.html"]


def test_a_request_that_breaks_the_search_costs_its_own_row(in_process, model_folder, tops, tmp_path, monkeypatch):
    items, answer, fault = [top["item_id"] for top in tops[:5]], Stylist.answer, IndexError("planted")

    def breaking(self, requests):
        if any(request.n == 2 for request in requests):
            raise fault
        return answer(self, requests)

    monkeypatch.setattr(Stylist, "answer", breaking)
    lines = [json.dumps({"items": [item], "n": 1 + (item == items[3])}) for item in items]
    (tmp_path / "asks.jsonl").write_text("\n".join(lines))
    generate_looks(model_folder, f"{tmp_path}/asks.jsonl", f"{tmp_path}/looks.jsonl", {})
    assert [bool(row["error"]) for row in rows_of(tmp_path / "looks.jsonl")] == [0, 0, 0, 1, 0]
    fault = MemoryError()
    with pytest.raises(MemoryError):
        generate_looks(model_folder, f"{tmp_path}/asks.jsonl", f"{tmp_path}/looks.jsonl", {})


def test_a_line_with_a_photo_is_answered(in_process, model_folder, tops, tmp_path, capsys):
    photo = {"data": base64.b64encode(Path(tops[0]["image"]).read_bytes()).decode(), "slot": "top"}
    (tmp_path / "asks.jsonl").write_text(json.dumps({"photos": [photo]}))
    generate_looks(model_folder, f"{tmp_path}/asks.jsonl", f"{tmp_path}/looks.jsonl", {})
    rows = rows_of(tmp_path / "looks.jsonl")
    assert all(row["query"] == ["photo-1"] and "photo-1" in row["item_ids"] and row["valid"] for row in rows)
    assert "photo-1" in (tmp_path / "looks.sample.html").read_text()
    assert "Most added: photo-1" not in capsys.readouterr().out


@pytest.mark.parametrize("name", ["looks", "looks.parquet"])
def test_a_finished_output_stays_until_a_new_one_is_complete(in_process, model_folder, tops, tmp_path, name):
    out = tmp_path / "[new]" / name

    def run(item, count=1, **defaults):
        (tmp_path / "asks.jsonl").write_text(json.dumps({"items": [item]}) + "\n{}" * (count - 1))
        generate_looks(model_folder, f"{tmp_path}/asks.jsonl", str(out), defaults)

    def interrupt(*_):
        raise KeyboardInterrupt

    run(tops[0]["item_id"], SHARD_SIZE + 1)
    before = pq.read_table(out)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(job, "Summary", interrupt)
        run(tops[1]["item_id"])
    assert Output(str(out)).is_finished
    assert pq.read_table(out) == before
    with pytest.raises(OutfitError, match="stays as it was"):
        run("nope")
    assert pq.read_table(out) == before
    run(tops[1]["item_id"], n=1)
    assert pq.read_table(out)["query"].to_pylist() == [[tops[1]["item_id"]]]
    assert not Path(Output(str(out)).staging).exists()


def test_a_spreadsheet_of_requests_in_each_chosen_style(in_process, model_folder, tops, tmp_path):
    one, two = tops[0]["item_id"], tops[1]["item_id"]
    lines = ["Spring", "SKU;Style;Budget;Forbid;Buyer", f"{one};;9.000,50 €;bag, accessory;Ann", ";;;;", f"{two};1;;;"]
    (tmp_path / "asks.csv").write_text("\r\n".join([*lines, f"{two};1;;;;too many"]))
    generate_looks(model_folder, f"{tmp_path}/asks.csv", f"{tmp_path}/looks.parquet", {"n": 1}, styles="0,2")

    rows = pq.read_table(tmp_path / "looks.parquet").to_pylist()
    asked = [(row["line"], row["query"], row["asked_style"]) for row in rows]
    assert asked == [(3, [one], "0"), (3, [one], "2"), (5, [two], "1"), (6, None, None)]
    assert not {"bag", "accessory"} & {*rows[0]["slots"], *rows[1]["slots"]}
    assert rows[1]["requested_style"][2] == 1
    assert "more cells than the header" in rows[3]["error"]


def test_a_misspelt_column_is_refused(tmp_path):
    (tmp_path / "asks.csv").write_text("item,budgt\na,10\n")
    with pytest.raises(OutfitError, match='Did you mean "budget"'):
        list(file_entries(f"{tmp_path}/asks.csv", print))


def test_parts_are_kept_for_the_same_job_alone(tmp_path):
    output, entries = Output(str(tmp_path)), [Entry(1, "{}")]
    for job_name, requests, kept in [
        ("a", entries, []),
        ("a", entries, [0]),
        ("b", entries, []),
        ("b", entries * 2, []),
    ]:
        output.stage(requests, job_name)
        assert output.written_shards() == kept
        output.write_part(0, [])


def test_a_dead_workers_claims_are_given_back():
    ledger = Ledger(2, {"a": 1})
    assert ledger.claim(0, [Counter("ab"), Counter("ab"), Counter("b")]) == [[], ["a"], []]
    assert ledger.used_up() == ["a", "b"]
    ledger.begin(0)
    assert ledger.used == {"a": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--all", "needs --out"),
        ("--out {}/new", "Add --all"),
        ("--all --out {}", 'holds other files, such as "part-000000.parquet"'),
        ("--all --out {}/looks.csv", "ends in .parquet or .jsonl"),
        ("--all --out {}/new --styles 0,99", "99"),
        ("--all --out {}/new --where colur=red", "colour"),
    ],
)
def test_a_mistake_in_the_options_stops_the_batch_before_it_starts(model_folder, tmp_path, capsys, arguments, message):
    (tmp_path / "part-000000.parquet").write_text("someone else's")
    with pytest.raises(SystemExit):
        run_command(generate, [model_folder, *arguments.format(tmp_path).split()])
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["part-000000.parquet"]


def test_one_request_prints_what_python_gives(model_folder, stylist, tops, capsys):
    with pytest.raises(SystemExit):
        run_command(generate, [model_folder, "--item", tops[0]["item_id"], "--style", "1=0.6,0=0.4", "--json"])
    looks = stylist.generate([tops[0]["item_id"]], style={1: 0.6, 0: 0.4})
    assert [look["item_ids"] for look in json.loads(capsys.readouterr().out)["outfits"]] == [x.item_ids for x in looks]


def test_the_drivers_memory_does_not_grow_with_the_requests(tmp_path):
    def peak(count):
        (tmp_path / "asks.jsonl").write_text('{"items": ["a"]}\n' * count)
        output = Output(f"{tmp_path}/{count}")
        for shard in range(count // SHARD_SIZE):
            looks = [
                {"line": line, "query": ["a"], "item_ids": ["a", "b"], "valid": True} for line in range(SHARD_SIZE)
            ]
            output.write_part(shard, looks)
        tracemalloc.start()
        assert Summary(output.parts()).looks == output.stage(file_entries(f"{tmp_path}/asks.jsonl", print), "job")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(SHARD_SIZE)  # The first call also pays for imports.
    assert peak(40 * SHARD_SIZE) < 1.5 * peak(4 * SHARD_SIZE)


def test_all_writes_the_product_pages_and_the_sheet_lists_every_failure(in_process, own, tops, tmp_path):
    folder, (first, second, third) = own.model.stored.folder, (top["item_id"] for top in tops[:3])
    own.curate(approve=own.generate([first], style=1, n=1)[0].item_ids, ban=[[second], [third]])
    generate_looks(folder, None, f"{tmp_path}/looks.jsonl", {"n": 4})
    rows = rows_of(tmp_path / "looks.jsonl")
    for item in [*own.model.catalog.ids[::9], first]:
        written = [(row["look_id"], row["source"]) for row in rows if row["query"] == [item] and not row["error"]]
        assert written == [(look.look_id, look.source) for look in own.looks(item, n=4)]
    assert {row["model_version"] for row in rows} == {own.version}
    assert all(row["valid"] and second not in row["item_ids"] for row in rows if not row["error"])
    sheet = (tmp_path / "looks.sample.html").read_text()
    assert "2: Nothing fits: … is banned from looks." in sheet and f"{third} (line" in sheet and own.version in sheet
    assert sum(f"<small>{top['title']}<br>" in sheet for top in tops) > 10

    generate_looks(folder, None, f"{tmp_path}/looks.jsonl", {"source": ["approved"]})
    assert {row["source"] for row in rows_of(tmp_path / "looks.jsonl")} == {"approved", None}
    assert [path.read_text() for path in (tmp_path / "_earlier").iterdir()] == [sheet]
