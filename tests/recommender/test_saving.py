import errno
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sessiongraph as sg
from sessiongraph.models import list_models
from sessiongraph.recommender.trained import FORMAT_VERSION
from tests.helpers import DEVICES, REPOSITORY, SMALL, same_weights, shop_frame

ASKED = [["001", "002"], ["010"], ["new"]]
KEPT_MODELS = REPOSITORY / "tests" / "recommender" / "saved"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", list_models())
def test_every_model_saves_and_loads_whole(name, device):
    frame = shop_frame(60)
    model = sg.Recommender(name, epochs=1, device=device, verbose=False).fit(frame[:200])
    model.save("model")
    assert {path.suffix for path in Path("model").iterdir()} == {".json", ".safetensors"}
    loaded = sg.Recommender.load("model", verbose=False)
    assert loaded.metrics_ == model.metrics_ == json.loads(Path("model/metrics.json").read_text())
    pd.testing.assert_frame_equal(loaded.recommend(ASKED), model.recommend(ASKED), atol=1e-4)
    if device == "cpu":
        assert same_weights(loaded.update(frame).model_, model.update(frame).model_)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_released_format_opens_whole(version):
    """These folders never change. A new format adds its own."""
    folder = KEPT_MODELS / f"format-{version}"
    model = sg.Recommender.load(folder / "model", verbose=False)
    expected = pd.read_csv(folder / "recommendations.csv", dtype={"item_id": str})
    pd.testing.assert_frame_equal(
        model.recommend(folder / "log.csv", k=3), expected, check_dtype=False, atol=1e-4
    )
    assert set(model.recommend(users=["u1"]).source) == {"model"}
    assert model.update(folder / "log.csv").metrics_["examples"] == {"train": 0}
    assert "new" in model.update(pd.DataFrame({"visit": 1, "what": ["001", "new"], "ts": 0})).items_


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_reranked_iscon_of_each_released_format_answers_as_it_did(version):
    folder = KEPT_MODELS / f"format-{version}"
    model = sg.Recommender.load(folder / "auto-iscon", verbose=False)
    asked = {"users": ["u1", "u2", "new"], "at": "2026-04-01"}
    pd.testing.assert_frame_equal(
        model.recommend([["001", "007"], [], ["003"]], k=5, **asked),
        pd.read_csv(folder / "auto-iscon.csv", dtype={"item_id": str}),
        check_dtype=False,
        atol=1e-4,
    )


def test_a_model_is_replaced_only_on_request_and_other_files_stay(fitted):
    fitted.save("model")
    Path("model/weights-notes.json").write_text("mine")
    other = sg.Recommender("popular", verbose=False).fit(ASKED)
    with pytest.raises(sg.InputError, match="overwrite"):
        other.save("model")
    other.save("model", overwrite=True, history=False)
    assert len(list(Path("model").iterdir())) == 5
    with pytest.raises(sg.InputError, match="history=False"):
        sg.Recommender.load("model").update(ASKED)


def test_no_session_or_user_id_is_written():
    frame = pd.DataFrame({"session": "secret-visit", "user": "secret@example.org", "item": [1, 2]})
    sg.Recommender("popular", verbose=False).fit(frame, out="model")
    assert not any(b"secret" in path.read_bytes() for path in Path("model").iterdir())


@pytest.mark.parametrize("part", ["weights-*", "items-*", "history-*", "model.json"])
@pytest.mark.parametrize("harm", ["cut", "remove"])
def test_a_damaged_folder_names_the_file(fitted, part, harm):
    fitted.save("model")
    (path,) = Path("model").glob(part)
    path.write_bytes(path.read_bytes()[:-9]) if harm == "cut" else path.unlink()
    with pytest.raises(sg.InputError, match=f"{path.name} is (damaged|missing)"):
        sg.Recommender.load("model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer format"),
        ({"model": "mine"}, "--plugin"),
        ({"num_items": 3}, "fit"),
    ],
)
def test_a_model_that_cannot_be_built_says_why(fitted, change, message):
    fitted.save("model")
    path = Path("model/model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(sg.InputError, match=rf"model\.json.*{message}"):
        sg.Recommender.load("model")


def failing_at_write(number, error, monkeypatch):
    """Lets the write with this number fail after its bytes, and before it takes effect."""
    writes = iter(range(1000))

    def fsync(_):
        if next(writes) == number:
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    return writes


FULL_DISK = OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("write", range(4))
def test_a_full_disk_leaves_the_old_model(fitted, write, monkeypatch):
    fitted.save("model")
    other = sg.Recommender("popular", verbose=False).fit(ASKED)
    failing_at_write(write, FULL_DISK, monkeypatch)
    with pytest.raises(OSError, match=r"No space.*model"):
        other.save("model", overwrite=True)
    assert same_weights(sg.Recommender.load("model").model_, fitted.model_)


def train(frame, seed=0, **options):
    settings = SMALL | {"epochs": None, "max_epochs": 3, "lr": 0.05, "cluster_interval": 2}
    return sg.Recommender(seed=seed, **settings).fit(frame, test_size=0.1, out="run", **options)


def results_of(model):
    epochs = [epoch | {"train_seconds": 0} for epoch in model.metrics_["epochs"]]
    return model.metrics_ | {"epochs": epochs}


def test_a_run_that_breaks_at_any_write_resumes_to_the_same_result(monkeypatch):
    frame = shop_frame(80)
    writes = failing_at_write(None, None, monkeypatch)
    unbroken = train(frame)
    for write in range(next(writes)):
        shutil.rmtree("run")
        error = FULL_DISK if write % 2 else KeyboardInterrupt()
        failing_at_write(write, error, monkeypatch)
        with pytest.raises(type(error)):
            train(frame)
        resumed = train(frame, resume=True)
        assert same_weights(resumed.model_, unbroken.model_)
        assert results_of(resumed) == results_of(unbroken)
        assert len(list(Path("run").iterdir())) == 5


@pytest.mark.parametrize("finished", [False, True])
def test_resume_refuses_other_data_or_settings(finished, monkeypatch):
    frame = shop_frame(80)
    failing_at_write(None if finished else 2, KeyboardInterrupt(), monkeypatch)
    try:
        train(frame)
    except KeyboardInterrupt:
        assert not finished
    with pytest.raises(sg.InputError, match="--overwrite" if finished else "--resume"):
        train(frame)
    with pytest.raises(sg.InputError, match="the data has changed"):
        train(frame[1:], resume=True)
    with pytest.raises(sg.InputError, match="seed has changed from 0 to 1"):
        train(frame, seed=1, resume=True)
    with pytest.raises(sg.InputError, match="session_gap has changed"):
        train(frame, session_gap="1d", resume=True)
    assert train(frame, resume=True).metrics_["test"]["recall@20"] > 0
