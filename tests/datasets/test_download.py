import hashlib
import pickle
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sessiongraph.datasets.download import RemoteFile
from sessiongraph.datasets.pickled import PickledDataset, load_plain_pickle
from sessiongraph.errors import InputError
from tests.helpers import as_pairs

FILES = {
    "train": pickle.dumps([[1, 2, 3], [3, 4]]),
    "test": pickle.dumps(([[4, 1], [4], [4], [2]], [2, 1, 1, 3])),
}


@pytest.fixture
def published(tmp_path):
    folder = tmp_path / "published"
    (folder / "tiny").mkdir(parents=True)
    for split, content in FILES.items():
        (folder / "tiny" / f"{split}.txt").write_bytes(content)
    return folder


@pytest.fixture
def server(published, monkeypatch):
    monkeypatch.delenv("SESSIONGRAPH_MIRROR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=published)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def tiny_dataset(address):
    files = {
        split: RemoteFile(f"{address}/tiny/{split}.txt", hashlib.sha256(content).hexdigest())
        for split, content in FILES.items()
    }
    return type("Tiny", (PickledDataset,), {"name": "tiny", "num_items": 4, "files": files})


def test_downloads_once_and_then_uses_its_cache(server, published, tmp_path):
    tiny = tiny_dataset(server)
    expected = [([0], 1), ([0, 1], 2), ([2], 3)]
    assert as_pairs(tiny().examples) == expected
    assert (tmp_path / "datasets/tiny/raw/train.txt").read_bytes() == FILES["train"]
    (published / "tiny/train.txt").unlink()
    assert as_pairs(tiny().examples) == expected


def test_test_prefixes_become_whole_sessions(server):
    examples = tiny_dataset(server)(split="test").examples
    assert as_pairs(examples) == [([3], 0), ([3, 0], 1), ([3], 0), ([1], 2)]


@pytest.mark.parametrize("kind", ["folder", "url"])
def test_a_mirror_replaces_the_public_address(kind, server, published, monkeypatch):
    monkeypatch.setenv("SESSIONGRAPH_MIRROR", str(published) if kind == "folder" else f"{server}/")
    assert len(tiny_dataset(f"{server}/gone")()) == 3


def test_a_missing_file_names_the_address_and_the_remedy(server):
    with pytest.raises(InputError, match=r"Could not download .*gone.*SESSIONGRAPH_MIRROR"):
        tiny_dataset(f"{server}/gone")()


def test_a_corrupt_download_is_not_kept(server, published, tmp_path):
    (published / "tiny/train.txt").write_bytes(FILES["train"][:-3])
    with pytest.raises(InputError, match=r"train\.txt is not the published file"):
        tiny_dataset(server)()
    assert list((tmp_path / "datasets/tiny/raw").iterdir()) == []


def test_a_damaged_cache_is_rebuilt_from_a_checked_file(server):
    tiny = tiny_dataset(server)
    dataset = tiny()
    cache = Path(dataset.processed_paths[0])
    cache.write_bytes(cache.read_bytes()[:100])
    assert as_pairs(tiny().examples) == as_pairs(dataset.examples)

    cache.unlink()
    Path(dataset.raw_paths[0]).write_bytes(pickle.dumps([[1, 2]]))
    with pytest.raises(InputError, match=r"train\.txt is damaged"):
        tiny()


def test_a_pickle_may_name_no_class():
    with pytest.raises(pickle.UnpicklingError, match="only lists and numbers"):
        load_plain_pickle(pickle.dumps(Path("x")))
