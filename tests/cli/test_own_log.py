"""From a file to recommendations, through the commands."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sessiongraph as sg
from tests.helpers import needs_real_data, run, same_weights, shop_frame

QUICK = "--epochs 1 --set channels=16"


def table(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.reader(io.StringIO(result.stdout)))


def test_train_says_what_it_understood_and_shows_the_references():
    shop_frame().to_csv("log.csv", index=False)
    result = run(f"train --data log.csv {QUICK} --out model")
    understood = result.stderr.partition("epoch")[0]
    for part in "item 'item_id'", "300 sessions", "60 items", "From 2026-", "latest 30 of 300":
        assert part in understood
    assert "learns the test part too" in result.stderr
    assert all(name in result.stdout for name in ("auto", "popular", "recent"))


@pytest.mark.parametrize(
    "model", [f"hearint {QUICK}", "popular --rerank --user-col none", "recent", "popular"]
)
def test_metrics_from_recommends_csv_equal_evaluates(model):
    frame = shop_frame()
    frame[:1100].to_csv("train.csv", index=False)
    test = frame[1100:].assign(item_id=frame.item_id.mask(frame.index % 9 == 0, "new"))
    test.to_csv("test.csv", index=False)
    run(f"train --model {model} --data train.csv --test test.csv --out model")
    reported = json.loads(run("evaluate model --data test.csv --json --predictions p.csv").stdout)
    assert reported == json.loads(Path("model/metrics.json").read_text())["test"]

    sessions = test.groupby("session_id").item_id.agg(list)
    examples = [(clicks[:n], clicks[n]) for clicks in sessions for n in range(1, len(clicks))]
    rows = [(number, item) for number, (prefix, _) in enumerate(examples) for item in prefix]
    pd.DataFrame(rows, columns=["session_id", "item_id"]).to_csv("prefixes.csv", index=False)
    run("recommend model --data prefixes.csv --out top.csv")
    top = pd.read_csv("top.csv", dtype={"item_id": str})
    ranks = top["rank"][top.item_id == [examples[number][1] for number in top.session_id]]
    assert reported["recall@20"] == pytest.approx(len(ranks) / len(examples))
    assert reported["mrr@10"] == pytest.approx((1 / ranks[ranks <= 10]).sum() / len(examples))
    assert reported["ndcg@20"] == pytest.approx((1 / np.log2(ranks + 1)).sum() / len(examples))
    assert (pd.read_csv("p.csv")["rank"] <= 20).sum() == len(ranks)


def test_ids_stay_text():
    ids = ["007", "NA", "-42", 'a"b', "a,b", "[bold]x[/bold]", "坂本", "=1+1", "@SUM(A1)"]
    pd.DataFrame({"[red]session": 1, "item": ids[::-1]}).to_csv("log.csv", index=False)
    trained = run("train --model recent --data log.csv --session-col [red]session --out model")
    assert "[red]session" in trained.stderr
    header, *rows = table(run("recommend model --data log.csv --raw-ids"))
    assert header == ["session_id", "rank", "item_id", "score", "source"]
    assert [row[2] for row in rows] == ids
    guarded = run("recommend model --data log.csv")
    assert [row[2] for row in table(guarded)[1:]] == [*ids[:-2], "'=1+1", "'@SUM(A1)"]
    assert "--raw-ids" in guarded.stderr
    Path("allow.txt").write_text('\ufeffitem_id\r\n"a,b"\r\n007\r\n\r\nNA\r\n')
    Path("block.txt").write_text("NA")
    asked = run("recommend model --items 007 -42 a,b -k 5 --allow allow.txt --block block.txt")
    assert [row[2] for row in table(asked)[1:]] == ["a,b", "007"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recommend model", "one of --data"),
        ("recommend model --items a -k 0", "k must be"),
        ("recommend model --items a --block log.csv", "line 2 has several cells"),
        ("recommend model --data log.csv --out log.csv", "also an input"),
        ("recommend elsewhere --items a", "no model in elsewhere"),
        ("evaluate model --data other.csv", "no file or dataset"),
        ("update model --data log.csv --out model", "--overwrite"),
    ],
)
def test_a_mistake_gives_one_message(command, message):
    Path("log.csv").write_text("session,item\n1,a\n1,b\n")
    run("train --model popular --data log.csv --out model")
    result = run(command)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_nightly_update_in_place():
    Path("monday.csv").write_text("who;what\n1;a\n1;b\n")
    Path("tuesday.csv").write_text("who;what\n1;a\n1;b\n2;b\n2;c\n")
    run("train --model popular --data monday.csv --session-col who --item-col what --out model")
    for _ in range(2):
        assert run("update model --data tuesday.csv --out model --overwrite").exit_code == 0
        rows = table(run("recommend model --items a"))[1:]
        assert [row[2:4] for row in rows] == [["b", "2"], ["a", "1"], ["c", "1"]]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_process_resumes_to_the_same_result(stop):
    shop_frame().to_csv("log.csv", index=False)
    command = "train --data log.csv --epochs 8 --set channels=16 --out"
    with subprocess.Popen(
        [sys.executable, "-m", "sessiongraph", *command.split(), "broken"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "epoch 1" in line)
        process.send_signal(getattr(signal, stop))
        assert ("--resume" in process.stderr.read()) == (stop == "SIGINT")
    assert "Resuming after main epoch" in run(f"{command} broken --resume").stderr
    run(f"{command} whole")
    assert same_weights(*(sg.Recommender.load(name).model_ for name in ("broken", "whole")))


REAL_LOGS = {
    "sample_train-item-views.csv": ("--order-col timeframe", 2986),
    "otto_train.jsonl": ("", 20),
    "yoochoose-clicks.dat": ("--session-col 0 --time-col 1 --item-col 2", 461),
    "userid-timestamp-artid-artname-traid-traname.tsv": (
        "--user-col 0 --time-col 1 --item-col 2 --drop-incomplete",
        2,
    ),
    "e-shop clothing 2008.csv": (
        "--item-col 'page 2 (clothing model)' --order-col order "
        "--time-col year --time-col month --time-col day",
        24_026,
    ),
}


@needs_real_data
@pytest.mark.parametrize("name", REAL_LOGS)
def test_real_logs_train_and_recommend(name):
    path, (flags, answers) = Path(os.environ["SESSIONGRAPH_MIRROR"], "logs", name), REAL_LOGS[name]
    if not path.exists():
        pytest.skip("the mirror has no raw logs")
    if "--item-col" in flags:
        assert "--item-col" in run(f"train --data '{path}'").stderr
    assert (
        run(f"train --data '{path}' {flags} {QUICK} --set max_length=3 --out model").exit_code == 0
    )
    assert len(table(run(f"recommend model --data '{path}' -k 1"))) == 1 + answers
