"""Remote weights, from a server on this computer."""

import hashlib
import io
import json
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import safetensors.torch
import torch

import mpp
from mpp import zoo
from mpp.apis.sweep import Sweep
from mpp.cli import main
from mpp.engine.weights.checkpoints import read_checkpoint, write_weights
from mpp.errors import UserError
from mpp.zoo import find_weights
from tests.support import latest, score, start, train

WEIGHTS = safetensors.torch.save({"weight": torch.arange(5000.0)})
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"


def saved(**options):
    torch.save({"weight": torch.arange(5000.0)}, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def zipped():
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a/readme.txt", "no weights")
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch, cache):
    """Serves `files` by the end of their path, as a plain host or the Hub does.

    Of each answer it sends only the bytes before `cut`. `starts` has each GET's first byte.
    """

    class Handler(BaseHTTPRequestHandler):
        files, starts, paths = {"a.safetensors": WEIGHTS}, [], []
        cut, pause, sized, etag = None, 0, True, "{}"

        def do_HEAD(self):
            self.paths.append(self.path)
            if (body := self.files.get(self.path.rpartition("/")[2])) is None:
                self.send_response(404)
                self.send_header("X-Error-Code", "EntryNotFound")
                return self.end_headers()
            tag = f'"{hashlib.sha1(body).hexdigest()}"'
            first = int(self.headers.get("Range", "bytes=0-")[6:-1])
            first *= self.headers.get("If-Range", tag) == tag
            self.send_response(206 if first else 200)
            if self.sized:
                self.send_header("Content-Length", len(body) - first)
            if self.etag:
                self.send_header("ETag", self.etag.format(tag))
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()
            return first, body

        def do_GET(self):
            if answer := self.do_HEAD():
                self.starts.append(answer[0])
                time.sleep(self.pause)
                self.wfile.write(answer[1][answer[0] : self.cut])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("no_proxy", "*")
        Handler.root = f"http://127.0.0.1:{httpd.server_port}"
        Handler.url = f"{Handler.root}/a.safetensors"
        Handler.stop = lambda: (httpd.shutdown(), httpd.server_close())
        yield Handler
        httpd.shutdown()


def cached(cache):
    return [path for path in cache.rglob("*") if path.suffix in (".pth", ".safetensors")]


def in_the_index(monkeypatch, url, sha256):
    monkeypatch.setattr(zoo, "read_index", lambda: {"far": {"weights": url, "sha256": sha256}})


def test_a_download_shows_progress_and_then_works_offline(server, monkeypatch, capsys):
    in_the_index(monkeypatch, server.url, SHA256)
    main(["zoo", "download", "far"])
    printed = capsys.readouterr()
    assert Path(printed.out.strip()).read_bytes() == WEIGHTS and "100%" in printed.err
    server.stop()
    for weights in "far", server.url, Path(server.url):  # a Path has lost a slash
        assert str(find_weights(weights)) == printed.out.strip()


def test_a_cut_download_leaves_no_weights_and_goes_on(server, cache):
    server.cut = 5000
    with pytest.raises(UserError, match="broke off at 5,000"):
        find_weights(server.url)
    assert not cached(cache)
    server.cut = None
    assert find_weights(server.url).read_bytes() == WEIGHTS and server.starts == [0, 5000]


@pytest.mark.parametrize("etag", ["{}", "W/{}", None])
def test_two_versions_of_a_file_are_not_mixed(server, etag):
    server.cut, server.etag = 5000, etag
    with pytest.raises(UserError):
        find_weights(server.url)
    newer = safetensors.torch.save({"weight": torch.ones(5000)})
    server.cut, server.files["a.safetensors"] = None, newer
    assert find_weights(server.url).read_bytes() == newer


@pytest.mark.parametrize("pin", ["", f"#sha256={SHA256}"], ids=["bare", "hashed"])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (PAGE, "a web page"),
        (b'{"error": "Too many requests"}', "no safetensors or torch file"),
        (b"", "empty"),
        (WEIGHTS[:-1], "cut short or damaged"),
        (saved()[:-100], "cut short or damaged"),
        (saved().replace(np.float32(77).tobytes(), bytes(4)), "cut short or damaged"),
        (zipped(), "other files"),
        (saved(_use_new_zipfile_serialization=False)[:-100], "cut short or damaged"),
        (None, "404"),
    ],
    ids=["page", "json", "empty", "cut", "cut zip", "spoilt zip", "other zip", "cut old", "absent"],
)
def test_only_weights_are_cached(server, cache, body, message, pin):
    server.files["a.safetensors"], server.sized = body, False
    with pytest.raises(SystemExit):
        main(["zoo", "download", server.url + pin])
    with pytest.raises(UserError, match=message):
        find_weights(server.url + pin)
    assert [path.name for path in cache.rglob("*") if path.is_file()] in ([], ["lock"])
    server.files["a.safetensors"] = WEIGHTS
    assert find_weights(server.url + pin).read_bytes() == WEIGHTS


def test_a_wrong_hash_is_refused_even_if_the_file_was_cached_without_one(server, monkeypatch):
    find_weights(server.url)
    in_the_index(monkeypatch, server.url, "0" * 64)
    for weights in "far", server.url, f"{server.url}#sha256={'1' * 64}":
        with pytest.raises(UserError, match=f"SHA-256 is {SHA256}"):
            find_weights(weights)


@pytest.mark.parametrize(
    ("name", "body", "kept"),
    [
        ("a.pth?dl=1", saved(), "a.pth"),
        ("old.pt", saved(_use_new_zipfile_serialization=False), "old.pth"),
        ("?id=3", WEIGHTS, "x.safetensors"),
        ("%2E%2E%2F%2E%2E%2Fb", WEIGHTS, "b.safetensors"),
        ("%C3%A9%20c", WEIGHTS, "__c.safetensors"),
    ],
    ids=range(5),
)
def test_the_content_tells_the_format(server, cache, name, body, kept):
    server.files[name] = body
    path = find_weights(f"{server.root}/x/{name.replace('%C3%A9%20', 'é ')}")
    assert (path.name, path.read_bytes()) == (kept, body) and cached(cache) == [path]


def test_force_fetches_again_and_keeps_the_old_file_if_that_fails(server, cache):
    path, server.files["a.safetensors"] = find_weights(server.url), PAGE
    with pytest.raises(SystemExit):
        main(["zoo", "download", server.url, "--force"])
    assert path.read_bytes() == WEIGHTS
    server.files["a.safetensors"] = newer = saved()
    main(["zoo", "download", server.url, "--force"])
    assert [path.read_bytes() for path in cached(cache)] == [newer]


def test_two_processes_fetch_a_file_once(server):
    server.pause = 0.5  # so that both ask while nothing has arrived
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes:
        (path,) = set(processes.map(find_weights, [server.url] * 2))
    assert path.read_bytes() == WEIGHTS and server.starts == [0]


def test_the_hub(server, cache, tmp_path):
    def download(*names):
        variables = {"HF_ENDPOINT": server.root, "HF_HOME": tmp_path / "hf", "HF_HUB_OFFLINE": 0}
        variables |= {"HF_HUB_DISABLE_TELEMETRY": 1, "TQDM_POSITION": -1}  # a bar with no terminal
        addresses = (f"hf://me/repo{name}" for name in names)
        process = start(sys.executable, "-m", "mpp", "zoo", "download", *addresses, **variables)
        return process.communicate(timeout=200)

    server.files |= {"page.pth": PAGE, "long.pth": saved() * 2}
    server.cut, good = len(WEIGHTS), "@v1/in/a.safetensors"
    wrong = f"/a.safetensors#sha256={'0' * 64}"
    path, said = download(good, "/page.pth", wrong, "/absent.pth", "/long.pth", "")
    assert "/me/repo/resolve/v1/in/a.safetensors" in server.paths and "100%" in said
    errors = [line for line in said.splitlines() if "mpp: error" in line]
    causes = "a web page", "SHA-256 is", "404", "Cannot download", "names no file"
    for cause, error in zip(causes, errors, strict=True):
        assert cause in error
    assert cached(tmp_path) == [Path(path.strip())] and cached(cache)[0].read_bytes() == WEIGHTS
    server.stop()
    assert download(good) == (path, "")


@pytest.mark.parametrize("address", ["http://[", "http://", "{url}#sha256=12"])
def test_a_bad_address_is_the_users_mistake(server, address):
    with pytest.raises(UserError):
        find_weights(address.format(url=server.url))


def test_every_command_takes_a_url(server, classifier_config, pretrained, tmp_path, capsys):
    write_weights(read_checkpoint(pretrained), local := tmp_path / "a.safetensors")
    server.files["a.safetensors"] = local.read_bytes()
    train(classifier_config, run := tmp_path / "run", "--init", server.url, "--no-validate")
    assert latest(run)["meta"]["init_digest"] == hashlib.sha256(local.read_bytes()).hexdigest()
    plans = [Sweep([classifier_config], init=init) for init in (server.url, str(local))]
    assert len({plan.test_rows()[0].runs[0].key for plan in plans}) == 1

    server.files["b.pth"], url = (run / "epoch_2.pth").read_bytes(), f"{server.root}/b.pth"
    assert score(classifier_config, url, tmp_path) == score(classifier_config, run, tmp_path)
    state = mpp.get_model(classifier_config, pretrained=url).state_dict()
    torch.testing.assert_close(dict(state), latest(run)["state_dict"])
    np.save(cloud := tmp_path / "a.npy", np.random.rand(80, 3))
    probing = ["--config", classifier_config, "--work-dir", tmp_path]
    for verb, flags in {"predict": [cloud], "probe": probing}.items():
        capsys.readouterr()
        for weights in url, run:
            main(list(map(str, [verb, weights, *flags, "--json"])))
        far, near = map(json.loads, capsys.readouterr().out.splitlines())
        assert far == near
    assert len(server.starts) == 2
