import json
import re
import shutil

import numpy as np
import pytest

from mailfathom.evaluation.sample import write_sample
from mailfathom.inference.cache import cached_folder
from mailfathom.inference.engine import load_engine, quantise
from mailfathom.inference.manifest import ENGLISH, MULTILINGUAL, RERANKER, manifest_for
from mailfathom.inference.torch_engine import SentenceTransformersEngine
from mailfathom.mail.parse import parse
from mailfathom.mail.passages import passages, with_subject
from tests.support.box import notices
from tests.support.builder import mail
from tests.support.servers import Proxy, free_port


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    messages = [
        parse(path.read_bytes())
        for path in sorted(write_sample(tmp_path_factory.mktemp("texts")).glob("**/cur/*"))
    ]
    return [with_subject(message.subject, passages(message.body)[0]) for message in messages]


def unit(vectors):
    return vectors / np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL])
def test_the_onnx_engine_agrees_with_sentence_transformers(texts, name):
    manifest, texts = manifest_for(name), texts[:: 1 if name == ENGLISH else 3]
    ours, theirs = (
        quantise(load_engine(manifest).run(texts)),
        SentenceTransformersEngine(manifest).run(texts),
    )
    assert (unit(ours) * unit(theirs)).sum(axis=1).min() >= 0.98


def test_the_reranker_agrees_with_sentence_transformers(texts):
    from sentence_transformers import CrossEncoder

    manifest, pairs = (
        manifest_for(RERANKER),
        [(text[:30], text) for text in texts[:15]] + [("invoice", text) for text in texts[:15]],
    )
    theirs = CrossEncoder(
        manifest.repository, revision=manifest.revision, max_length=manifest.max_tokens
    ).predict(pairs)
    assert (
        np.abs(load_engine(manifest).run(pairs).ravel() - theirs).max() < 0.6
    )  # on a scale of about -11 to 11


def test_a_change_of_model_never_mixes_vectors_and_a_folder_is_a_model(hybrid):
    hybrid.index(mail("Dentist", "Your teeth will be cleaned."))
    SentenceTransformersEngine(manifest_for(ENGLISH))._model.save(str(hybrid.folder / "model"))
    hybrid.configure(f'[semantic]\nmodel = "{hybrid.folder / "model"}"')
    assert (
        hybrid.search("teeth")["retrievalMode"],
        hybrid.search("teeth")["semanticCoverage"],
    ) == ("lexical", 0)
    hybrid.index()
    assert hybrid.found("oral hygiene") == ["Dentist"]


def test_mail_in_other_languages_gets_the_multilingual_model(hybrid):
    hybrid.index(
        mail("Cita", "Le recordamos que el lunes tiene una limpieza de los dientes."),
        mail("Impuestos", "La declaración se entrega en abril."),
    )
    status = hybrid.call("index_status")
    assert (status["model"], status["modelReason"][:4]) == (MULTILINGUAL, "100%")
    assert hybrid.found("dentist appointment")[0] == "Cita"


def test_mail_is_searchable_before_it_is_embedded(hybrid):
    hybrid.index(mail("Old"))
    hybrid.maildir.deliver("INBOX", mail("Fresh"))
    assert hybrid.run("index", "--no-embed").returncode == 0
    result = hybrid.search("fresh")
    assert (
        result["matches"][0]["summary"]["subject"],
        result["semanticCoverage"],
        "50%" in notices(result),
    ) == ("Fresh", 0.5, True)


def test_inactive_imports_no_model_library(box):
    box.maildir.deliver("INBOX", mail())
    env = {"PYTHONPROFILEIMPORTTIME": "1", "XDG_CACHE_HOME": str(box.folder / "cache")}
    runs = (
        box.run("index", box.maildir.root, env=env),
        box.run("search", "hello", "--json", env=env),
    )
    assert (
        json.loads(runs[1].stdout)["semanticSearch"] == "inactive"
        and not (box.folder / "cache").exists()
    )
    assert all(
        "numpy" in run.stderr and not re.search("onnx|tokenizers|torch|huggingface", run.stderr)
        for run in runs
    )


def search_with(box, **env):
    return json.loads(
        box.run(
            "search", "hello", "--json", env={name: str(value) for name, value in env.items()}
        ).stdout
    )


def test_without_network_search_is_degraded_and_a_folder_of_models_mends_it(hybrid):
    from huggingface_hub import snapshot_download

    hybrid.index(mail())
    cut_off = {
        "XDG_CACHE_HOME": hybrid.folder / "cache",
        "HF_HOME": hybrid.folder / "hub",
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }
    result = search_with(hybrid, **cut_off)
    assert (result["semanticSearch"], result["retrievalMode"], len(result["matches"])) == (
        "degraded",
        "lexical",
        1,
    )
    assert "cannot be downloaded" in notices(result)
    manifest = manifest_for(ENGLISH)
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    shutil.copytree(
        snapshot_download(manifest.repository, revision=manifest.revision, allow_patterns=files),
        hybrid.folder / "models" / ENGLISH,
    )
    hybrid.configure(f'[semantic]\nrerank = false\nmodels_folder = "{hybrid.folder / "models"}"')
    assert search_with(hybrid, **cut_off)["retrievalMode"] == "hybrid"


@pytest.mark.parametrize(
    ("damaged", "state", "notice"),
    [
        (ENGLISH, "degraded", "words only"),
        (RERANKER, "available", "not reranked"),
        (None, "available", ""),
    ],
)
def test_a_damaged_model_is_noticed_and_nothing_touches_the_network(hybrid, damaged, state, notice):
    hybrid.configure("[semantic]\nrerank = true")
    hybrid.index(mail())
    hybrid.search("hello")
    for name in (ENGLISH, RERANKER):
        folder = cached_folder(manifest_for(name))
        copy = shutil.copytree(folder, hybrid.folder / "cache/mailfathom/models" / folder.name)
        if name == damaged:
            with (copy / "model.onnx").open("r+b") as file:
                file.seek(5_000_000)
                file.write(b"damage")
    with Proxy(free_port()) as hub:
        result = search_with(
            hybrid,
            XDG_CACHE_HOME=hybrid.folder / "cache",
            HF_ENDPOINT=f"http://127.0.0.1:{hub.port}",
        )
    assert (
        result["semanticSearch"],
        len(result["matches"]),
        notice in notices(result),
        hub.connections,
    ) == (state, 1, True, 0)
