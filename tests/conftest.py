import gc
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings
from processes import free_port, minio, prefect_server
from scripted_server import ScriptedServer
from tiny_models import save_deberta
from toy_model import KEY

from adversem_cli.main import main
from adversem_core.amr.backends import EmbeddedBackend
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.generation.generator import Generator
from adversem_core.generation.outcomes import Request
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.labels import Label
from adversem_core.stages import RunFolder, Settings, run_pipeline

os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
    HF_HUB_DISABLE_TELEMETRY="1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy-secret",
    AWS_DEFAULT_REGION="us-east-1",
    # Whatever the developer's shell holds, no test may reach a hosted service.
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
    OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1",
    OPENAI_API_KEY=KEY,
)
_paths = [str(Path(__file__).parent / "support" / "startup"), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))
for _name in ("ADVERSEM_SLACK_URL", "ADVERSEM_WEBHOOK_URL", "PREFECT_API_URL"):
    os.environ.pop(_name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

#: These files run first, so that neither core is left with one at the end. The first keeps one worker
#: busy while the other does those that share a Prefect server.
SLOW_FILES = (
    "test_served.py",
    "test_flows.py",
    "test_command.py",
    "test_defaults.py",
    "test_dask.py",
    "test_processes.py",
    "test_faults_and_restarts.py",
)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture(scope="module", autouse=True)
def _libraries_left_out_of_garbage_collection():
    """Freeze the collector, or each stage that frees a model would scan all of torch's objects."""
    gc.set_threshold(200_000)
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _spacy_loaded_once():
    """Cache spaCy's pipelines, which each stage would otherwise load again."""
    import spacy

    load, pipelines = spacy.load, {}

    def load_once(*arguments, **options):
        if (key := repr((arguments, options))) not in pipelines:
            pipelines[key] = load(*arguments, **options)
        return pipelines[key]

    spacy.load = load_once


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public datasets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def parser():
    return EmbeddedParser(find_spacy_model("en_core_web_sm"))


@pytest.fixture(scope="session")
def parse(parser):
    return lambda text, *evidence: parser.parse([text], [NameClues.from_evidence(evidence)])[0]


@pytest.fixture(scope="session")
def generator(parser):
    """A generator with the rule checks and no entailment model."""
    return Generator(EmbeddedBackend(parser), parser, None, seed=0)


@pytest.fixture(scope="session")
def every_wording(generator):
    """The kept variants of a claim, from each wording of the named attacks, or of all."""

    def variants(claim, *names, evidence=(), label="SUPPORTS", using=generator):
        chains = {
            f"{name}:{wording}": [replace(attack, wordings={wording: 1})]
            for name, (attack,) in resolve_chains(names).items()
            for wording in attack.wordings
        }
        passages = (evidence,) if isinstance(evidence, str) else tuple(evidence)
        (made,) = using.generate([Request("c", claim, passages, Label(label), True, chains)])
        assert [v.detail for v in made if v.status == "failed"] == []
        return [replace(v, attack=v.attack.split(":")[0]) for v in made if v.status == "kept"]

    return variants


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """An untrained NLI model, for tests of plumbing."""
    return save_deberta(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def quick(tiny_model):
    return Settings(
        generate={
            "attacks": [
                "negation_addition",
                "hedge_keep",
                "hedge_flip",
                "figurative",
                "round_trip",
            ],
            "entailment_model": None,
            "shard_size": 8,
        },
        train={"base_model": str(tiny_model), "steps": 3, "batch_size": 4},
    )


@pytest.fixture(scope="session")
def sample_rows():
    return [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def write_rows(tmp_path):
    def write(rows, name="claims.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def _finished_run(tmp_path_factory, quick):
    run = RunFolder.create(tmp_path_factory.mktemp("finished") / "run")
    run_pipeline(run, quick.model_copy(update={"limit": 60}))
    return run


@pytest.fixture
def finished_run(_finished_run, tmp_path):
    """A copy of a whole run on 60 of the sample's claims."""
    return RunFolder.open(shutil.copytree(_finished_run.location, tmp_path / "finished"))


@pytest.fixture
def server(monkeypatch):
    scripted = ScriptedServer()
    monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
    yield scripted
    scripted.close()


@pytest.fixture(scope="session")
def _s3_server(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("s3")):
        yield


@pytest.fixture
def bucket(_s3_server):
    """The address of a new bucket on a real S3 server."""
    import boto3

    name = uuid4().hex
    boto3.client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def _prefect_server(tmp_path_factory):
    with prefect_server(tmp_path_factory.mktemp("prefect")) as variables:
        yield variables


@pytest.fixture
def prefect_api(_prefect_server, monkeypatch):
    """The address of a real Prefect server, which commands then use: here, and as processes.

    Tests share it, since a start of the embedded server costs more than most commands do.
    """
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_URL, temporary_settings

    for name, value in _prefect_server.items():
        monkeypatch.setenv(name, value)
    with temporary_settings({PREFECT_API_URL: _prefect_server["PREFECT_API_URL"]}):
        yield _prefect_server["PREFECT_API_URL"]
        for sender in (APILogWorker, EventsWorker):
            sender.drain_all(timeout=60)


@pytest.fixture
def command(capsys):
    """Run the command in this process, and return its exit code, output and errors."""
    return lambda line: (main(line.split()), *capsys.readouterr())
