"""Weights by name. Every address here is a local server's."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from streamreid import ModelError
from streamreid.models.catalogue import CATALOGUE
from streamreid.models.download import weights_file
from tests.servers import free_port

FILES = {"net.xml": b"<net/>", "net.bin": bytes(range(256)) * 1000}
NAME = "intel-0277"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path[1:])
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        time.sleep(0.1)  # so that downloads at once do overlap
        self.wfile.write(content[: self.server.cut_at])

    def log_message(self, *arguments):
        pass


def publish_at(monkeypatch, port):
    sums = {name: hashlib.sha384(content).hexdigest() for name, content in FILES.items()}
    for name, weights in list(CATALOGUE.items()):
        local = replace(weights, address=f"http://127.0.0.1:{port}", files=sums)
        monkeypatch.setitem(CATALOGUE, name, local)


@pytest.fixture
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(files=dict(FILES), requests=[], cut_at=None)
        publish_at(monkeypatch, server.server_port)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("STREAMREID_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("STREAMREID_MODELS")
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def kept(tmp_path):
    return sorted(p.name for p in (tmp_path / "cache/weights").iterdir() if p.suffix != ".lock")


def test_files_are_downloaded_once_however_many_ask(server):
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(weights_file, [NAME] * 4))
    assert weights_file(NAME) == path
    assert {name: path.with_name(name).read_bytes() for name in FILES} == FILES
    assert server.requests == ["/net.xml", "/net.bin"]


def test_damaged_copy_is_downloaded_again(server):
    binary = weights_file(NAME).with_suffix(".bin")
    binary.write_bytes(b"damaged")
    weights_file(NAME)
    assert binary.read_bytes() == FILES["net.bin"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"files": FILES | {"net.bin": b"<html>Please log in"}}, "checksum differs"),
        ({"files": {"net.xml": FILES["net.xml"]}}, "HTTP 404"),
        ({"cut_at": 1000}, "cannot download"),
    ],
)
def test_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, fault, cause):
    vars(server).update(fault)
    with pytest.raises(ModelError, match=cause):
        weights_file(NAME)
    assert kept(tmp_path) == ["net.xml"]
    vars(server).update(files=FILES, cut_at=None)
    weights_file(NAME)
    assert kept(tmp_path) == sorted(FILES)


def test_no_server_is_an_error_that_names_the_address(server, monkeypatch):
    publish_at(monkeypatch, port := free_port())
    with pytest.raises(ModelError, match=f"cannot download http://127.0.0.1:{port}/net.xml"):
        weights_file(NAME)


def test_folder_is_checked_and_no_address_is_tried(server, monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMREID_MODELS", str(tmp_path))
    (tmp_path / "net.xml").write_bytes(FILES["net.xml"])
    with pytest.raises(ModelError, match=r"has no net\.bin"):
        weights_file(NAME)
    (tmp_path / "net.bin").write_bytes(b"another precision")
    with pytest.raises(ModelError, match="checksum differs"):
        weights_file(NAME)
    (tmp_path / "net.bin").write_bytes(FILES["net.bin"])
    assert weights_file(NAME) == tmp_path / "net.xml"
    assert server.requests == []


@pytest.mark.parametrize("name", ["intel-0277", "intel-0288", "yolo26n.pt"])
def test_pinned_checksums_are_those_of_the_published_files(shared, name):
    assert all(CATALOGUE[name].files.values())
    assert weights_file(name).name in CATALOGUE[name].files
