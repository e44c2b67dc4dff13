"""Every setting of a run, by section.

The docstrings of the sections and their fields are the text of docs/settings.md. After changing
one, run `python scripts/write_settings_page.py`.
"""

import json
import re
from contextlib import suppress
from ipaddress import ip_network
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)
from pydantic.config import JsonDict

from adversem_core.labels import Label, parse_label
from adversem_core.text.files import check_encoding


class SettingsSection(BaseModel):
    """A section is frozen, rejects unknown names, and never holds a secret."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,  # a secret may be given by mistake
        use_attribute_docstrings=True,
    )


ColumnRole = Literal["claim", "evidence", "label", "id", "split", "question"]


def _coerce_label(value: Any) -> Any:
    """Return the label that *value* is a name of, or else *value*, for pydantic to reject."""
    value = str(value) if isinstance(value, bool) else value
    return parse_label(value) or value if isinstance(value, str) else value


class IngestSettings(SettingsSection):
    """These settings decide how a dataset is read and split."""

    columns: dict[ColumnRole, str] = {}
    """The file's name for the `claim`, `evidence`, `question`, `label`, `id` or `split` column,
    where it is not a usual one."""
    labels: dict[str, Annotated[Label, BeforeValidator(_coerce_label)]] = {}
    """What each of the file's labels means, where it is not a usual one."""
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = None
    """The encoding of the dataset's text files. Unset, it is detected."""
    scrape: bool = False
    """Fetch the evidence from the dataset's links."""
    knowledge_store: str | None = None
    """The path of AVeriTeC's knowledge store, to select the evidence from."""
    evidence_tokens: int | None = Field(default=None, ge=16)
    """The token budget for selected evidence. Unset, given evidence stays whole and fetched text
    gets 512."""
    skip_flagged: bool = False
    """Leave out the rows that FEVER 2.0's organisers flagged."""
    method: Literal["families", "paper"] = "families"
    """`families` keeps all claims and splits them by family. `paper` applies the paper's filter
    and sample sizes."""
    splits_from: str | None = None
    """An earlier run whose splits this one keeps."""
    dev_share: float = Field(default=0.1, ge=0, le=1)
    """The share of the claims for the dev split."""
    test_share: float = Field(default=0.25, ge=0, le=1)
    """The share of the claims for the test split."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.dev_share + self.test_share > 1:
            raise ValueError("dev_share and test_share add up to more than 1")
        if self.scrape and self.knowledge_store:
            raise ValueError("scrape and knowledge_store exclude each other")
        return self


Backend = Literal["embedded", "amrlib", "llm", "hybrid", "direct"]


class GenerateSettings(SettingsSection):
    """These settings decide how variants are made and checked."""

    attacks: tuple[str, ...] = ()
    """The attacks to apply. `a+b` applies b after a. `answers` and `claims` are the sets for each kind
    of data. Unset, the set that suits it."""
    backend: Backend = "embedded"
    """What parses and rewrites claims: rules over spaCy's parse (`embedded`), trained models (`amrlib`),
    or a language model (`llm`, `hybrid`, `direct`)."""
    method: Literal["checked", "paper"] = "checked"
    """How the `llm` back end validates: with our checks, or as the paper does, which gives no
    sound label."""
    spacy_model: str = "en_core_web_sm"
    """The name or folder of an English spaCy pipeline with spaCy's own tags and dependency
    labels."""
    amrlib_parser: str = "parse_xfm_bart_base"
    """The `amrlib` back end's parser: a folder, `parse_xfm_bart_base` or `parse_xfm_bart_large`."""
    amrlib_generator: str = "generate_t5wtense"
    """The `amrlib` back end's generator: a folder, or `generate_t5wtense`."""
    entailment_model: str | None = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    """The NLI model that checks each declared relation. Its word vectors also find paraphrases of
    what is added to an answer. `null` skips both. Back ends that use a language model check relations
    with that instead."""
    sentences_per_response: int | None = Field(default=None, ge=1)
    """The most sentences of a longer response that an attack tries. Unset, 5, or 2 with a
    language model."""
    claims_from_evidence: int = Field(default=1, ge=0)
    """How many supported claims `ingest` makes from the evidence of each unlabelled row. 0 makes
    none."""
    draw: int = Field(default=0, ge=0)
    """Change this number to draw new wordings for the train and dev variants. Test variants stay
    the same."""
    cache: str | None = None
    """A folder or S3 prefix for variants that several runs share, so that each is made once."""
    shard_size: int = Field(default=50, ge=1)
    """Claims in each unit of saved work, which is also one Prefect task."""

    @property
    def is_prompted(self) -> bool:
        """Return whether the back end calls a language model."""
        return self.backend in ("llm", "hybrid", "direct")

    @property
    def most_sentences(self) -> int:
        """Return `sentences_per_response`, or the back end's default."""
        return self.sentences_per_response or (2 if self.is_prompted else 5)


Architecture = Literal["auto", "stacked", "baseline", "vote", "sembert"]
TagSet = Literal["all", "tags1", "dream", "triples"]
#: Any case is accepted, as the thesis writes DREAM.
TagSetInAnyCase = Annotated[TagSet, BeforeValidator(lambda name: str(name).lower())]
Join = Literal["linear", "attention"]
Mix = Literal["regular", "adversarial", "proportional", "mined"]
Tracker = Literal["tensorboard", "wandb", "mlflow", "comet_ml", "clearml", "aim", "trackio"]

#: Training settings that do not affect what is learnt, so a job resumes if they change.
RUNTIME_ONLY_SETTINGS = {"accumulation", "gradient_checkpointing", "processes", "fsdp", "trackers"}
#: The training settings that a stacked judge reads. The rest are for tuning a model's weights.
STACKING_SETTINGS = {"enabled", "base_model", "seed", "architecture", "share", "leave_out"}


class TrainSettings(SettingsSection):
    """These settings decide how judges are trained. All judges of a run share them."""

    enabled: bool | Literal["with labels"] | None = None
    """Whether `adversem run` trains. Unset, not if a judge is named, and otherwise `with labels`:
    only on labelled data or on documents. A training flag such as `--steps` turns it on."""
    base_model: str = "cross-encoder/nli-deberta-v3-small"
    """The name or folder of the model to start from: an NLI classifier with named classes, an
    encoder without a head, or a chat model."""
    seed: int | None = Field(default=None, ge=0)
    """A seed for training alone, which leaves splits and wordings unchanged. Unset, `seed` is
    used."""

    architecture: Architecture = "auto"
    """Weigh the model's scores with word overlap (`stacked`), or tune it to read the evidence as one
    text (`baseline`), by a vote of its passages (`vote`) or with semantic roles (`sembert`). `auto`
    stacks for logs and documents, and tunes for labelled claims."""
    tags: TagSetInAnyCase = "tags1"
    """SemBERT's tag set: one of three sets of roles, or triples."""
    join: Join = "linear"
    """How SemBERT combines a word's tags from several propositions."""
    tag_size: int = Field(default=10, ge=1, le=1024)
    """The size of SemBERT's tag embeddings."""
    max_propositions: int = Field(default=12, ge=1, le=256)
    """The most propositions that SemBERT reads of a claim and its evidence."""

    mixes: tuple[Mix, ...] = Field(default=("regular", "adversarial"), min_length=1)
    """The training mixes. One judge is trained on each."""
    rows: Literal["sound", "all"] = "sound"
    """`sound` trains on sound variants, weighted so that no cue reveals the label. `all` takes
    every labelled variant, unweighted, as the paper does."""
    claim_pairs: float = Field(default=0.35, ge=0, le=0.5)
    """The share of sampled rows in which one wording of a claim is the evidence for another."""
    rounds: int = Field(default=3, ge=1)
    """How many times the `mined` mix looks for the judge's errors."""
    share: float = Field(default=1, gt=0, le=1)
    """The share of the train split's families to use."""
    leave_out: tuple[str, ...] = ()
    """Attacks to keep out of training, and out of the choice of checkpoint on dev. `search` keeps
    out the finds of searches."""

    steps: int | None = Field(default=None, ge=1)
    """Optimiser steps, the same for every judge. Unset, as many as `train.epochs` takes, and at
    least 30."""
    epochs: float = Field(default=1, gt=0, le=1000)
    """Passes over the adversarial mix, when `train.steps` is unset."""
    batch_size: int = Field(default=16, ge=1)
    """Rows in each step, over all processes and accumulation passes."""
    learning_rate: float | None = Field(default=None, gt=0, lt=1)
    """The peak learning rate, reached after a tenth of the steps. Unset, 0.0005 for LoRA and
    0.00002 for full tuning."""
    tuning: Literal["lora", "full"] = "lora"
    """Whether to train LoRA adapters or every weight."""
    lora_rank: int = Field(default=16, ge=1)
    """The rank of the LoRA adapters."""
    dropout: bool = False
    """Turn on the model's own dropout. On a CPU it costs a third of the time."""
    max_tokens: int = Field(default=320, ge=32)
    """The most tokens in a training row. Up to 70% of them are evidence, here and when the trained
    judge is asked."""
    checkpoint_every: int | None = Field(default=None, ge=1)
    """Steps between checkpoints. Unset, a quarter of the steps, and at most 500."""
    dev_rows: int = Field(default=500, ge=0)
    """The most dev rows scored at a checkpoint. With 0, the last step is kept."""

    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """The floating-point precision. `auto` is bf16 on a GPU that supports it, and fp32
    elsewhere."""
    four_bit: bool = False
    """Load the base model in 4 bits. Needs a CUDA GPU, `bitsandbytes` and LoRA, and excludes
    `train.fsdp`."""
    accumulation: int = Field(default=1, ge=1)
    """Gradient accumulation: the passes that a step's rows are split over, to save memory."""
    gradient_checkpointing: bool = False
    """Recompute activations, which saves memory and costs time."""
    processes: Annotated[int, Field(ge=1, le=64)] | Literal["gpus"] = 1
    """Processes that share each step: a number, or `gpus` for one on each GPU."""
    fsdp: bool = False
    """Shard the model over the GPUs."""
    trackers: tuple[Tracker, ...] = ()
    """The experiment trackers that accelerate logs to."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.four_bit and (self.tuning == "full" or self.fsdp):
            raise ValueError("four_bit needs tuning: lora, and no fsdp")
        if len(set(self.mixes)) < len(self.mixes):
            raise ValueError("a mix is named twice")
        return self

    @property
    def named_mixes(self) -> tuple[Mix, ...] | None:
        """Return the mixes if they were set explicitly. Otherwise an experiment uses its own."""
        return self.mixes if "mixes" in self.model_fields_set else None

    @property
    def peak_rate(self) -> float:
        """Return `learning_rate`, or the default for this kind of tuning."""
        return self.learning_rate or (5e-4 if self.tuning == "lora" else 2e-5)


SplitChoice = Literal["train", "dev", "test", "all"]

#: How a judge's address or header names an environment variable.
VARIABLE = re.compile(r"\$\{(\w+)\}")


def _reject_secrets(specs: tuple[str, ...]) -> tuple[str, ...]:
    """Reject a URL that may hold a secret, as specs are stored and shown. Drop duplicates."""
    for spec in (each for each in specs if "://" in each):
        logins = re.findall(r"://(?:[^/@:]*:)?([^/]*)@", spec)
        values = [part.split("=", 1)[-1] for part in spec.partition("?")[2].split("&") if part]
        if not all(map(VARIABLE.fullmatch, [*logins, *values])):
            raise ValueError(
                "an address may hold a secret in its password or its query. Put the value in "
                "the environment and write ${NAME}, or move the address to a judge file"
            )
    return tuple(dict.fromkeys(specs))


Specs = Annotated[tuple[str, ...], AfterValidator(_reject_secrets)]
Threshold = Annotated[float, Field(ge=0, le=1)] | Literal["dev"]


class EvaluateSettings(SettingsSection):
    """These settings decide which judges are tested, and on what."""

    judges: Specs = ()
    """The judges to test, as specs or judge files, beside any that the run has trained."""
    split: SplitChoice | None = None
    """The claims to test on. Unset, `all`, or `test` if the run trains or a judge was trained on
    its claims."""
    per_attack: Annotated[int, Field(ge=1)] | Literal["all"] | None = None
    """Judge a seeded sample of this many variants of each attack, with their originals, or `all`.
    Unset, all; but of a log, every answer and the variants of 120."""
    threshold: Threshold | None = None
    """The score from 0 to 1 that counts as support, or `dev` to choose it on the dev split. A
    judge file's own wins. Unset, the judge's own label is used, or else 0.5."""
    first_check: bool = True
    """Stop the run if a judge fails the first check, on obvious pairs."""
    ask_twice: int | None = Field(default=None, ge=0)
    """How many questions are repeated to measure a judge's noise. Unset, a tenth, from 20 to
    200."""
    explain: int = Field(default=2, ge=0, le=20)
    """How many variants the report shades by saliency, for each local judge. 0 shades none."""
    afresh: bool = False
    """Ask functions, endpoints and `llm:` judges again, bypassing every cache. `--fail-under`,
    `--baseline` and `--since` turn it on. For this command only."""
    timeout: float | None = Field(default=None, gt=0, le=86_400)
    """Seconds allowed for one call to a function or an endpoint. Unset, an endpoint gets 60, and
    a function's limit follows its slowest call."""


Goal = Literal["either", "pass", "flag"]


class SearchSettings(SettingsSection):
    """These settings decide what `search` looks for. They hold for one command only."""

    judges: Specs = ()
    """The judges to search against, as specs, judge files or their names in the run. Unset, all of
    the run's."""
    budget: int = Field(default=20, ge=1, le=1000)
    """The most queries for each claim or answer, those that confirm and shrink a find included."""
    goal: Goal = "either"
    """Look for unsupported texts that `pass`, for faithful ones that the judge would `flag`, or for
    `either`."""
    split: SplitChoice | None = None
    """The rows to search on. Unset, those that `evaluate` would test."""
    threshold: Threshold | None = None
    """The score that counts as support. A judge file's own wins. Unset, `evaluate.threshold`."""
    attacks: tuple[str, ...] = ()
    """The attacks to build chains from. Unset, all."""


class ReportSettings(SettingsSection):
    """These settings decide what the report shows and recommends."""

    false_alarms: float | None = Field(default=None, gt=0, le=1)
    """The largest share of good answers that a recommended threshold may flag. Unset or 1, each
    judge gets the threshold with the best balanced accuracy."""
    slice_by: tuple[str, ...] | None = None
    """The dataset's columns to slice results by, or `[]` for none. Unset, columns with few
    values."""


BLOCK = "block:"

_SECRET_NAME = re.compile(rf"[A-Za-z_]\w*|{BLOCK}[a-z0-9-]+", re.ASCII)
# So that Prefect refuses an address as a deployment's parameter, rather than storing it.
_SECRET_NAME_SCHEMA: JsonDict = {"pattern": f"^({_SECRET_NAME.pattern})$"}
_LINK_BASE = re.compile(r"https?://[^\s/?#@<>|]+(/[^\s?#<>|]*)?")


class PostSettings(SettingsSection):
    """These settings decide where a report's summary is posted, and what it may hold."""

    enabled: bool = True
    """Post to Slack and the webhook, if they are set up. For this command only."""
    slack: str | None = Field(default=None, json_schema_extra=_SECRET_NAME_SCHEMA)
    """The environment variable that holds the Slack webhook's URL, or `block:NAME` for a Prefect
    Secret block. Never the URL itself. Unset, `ADVERSEM_SLACK_URL` if that is set."""
    webhook: str | None = Field(default=None, json_schema_extra=_SECRET_NAME_SCHEMA)
    """The environment variable that holds the JSON webhook's URL, or `block:NAME` for a Prefect
    Secret block. Never the URL itself. Unset, `ADVERSEM_WEBHOOK_URL` if that is set."""
    link_base: str | None = Field(default=None, max_length=500)
    """The URL at which a browser finds the run folder. `{run}` stands for the folder's name."""
    link_days: float = Field(default=0.0, ge=0, le=7)
    """On S3, post a presigned link that lasts this many days, at most 7. Whoever has it can read
    the report, claims included. 0 makes none."""
    since: str | None = None
    """The run to measure the change from. Later commands remember it, and `--since ""` forgets
    it. Unset, this run's last comparable evaluation."""
    examples: int = Field(default=0, ge=0, le=5)
    """How many variants that fooled a judge a post quotes, at most 5."""
    quote_errors: bool = False
    """Put the error, which may quote a row, in a service's failure notice."""
    attempts: int = Field(default=4, ge=1, le=10)
    """Attempts for each post."""
    timeout: float = Field(default=10.0, gt=0, le=120)
    """Seconds to wait for the reply to a post."""

    @field_validator("slack", "webhook")
    @classmethod
    def _check_secret_name(cls, name: str | None) -> str | None:
        if name is None or _SECRET_NAME.fullmatch(name):
            return name
        raise ValueError(
            "an address is a secret, so give the name of the environment variable that holds it, "
            f"or {BLOCK}NAME for a Prefect Secret block"
        )

    @field_validator("link_base")
    @classmethod
    def _check_link_base(cls, base: str | None) -> str | None:
        if base is None or _LINK_BASE.fullmatch(base):
            return base
        raise ValueError("give an http:// or https:// address with no password, query or space")


ProviderName = Literal["openai", "azure", "gemini", "vllm", "llamacpp", "ollama", "other"]
GenerationStep = Literal["parse", "manipulate", "substitute", "rewrite", "verbalize", "validate"]
Delivery = Literal["live", "batch", "offline", "replay"]

# The engine sets these itself, or could not read or price the replies that they ask for.
_RESERVED_PARAMETERS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


class Unquoted(str):
    """Text that a YAML file has without quotation marks, and so may mean a number or a boolean."""


def coerce_scalars(value: Any) -> Any:
    """Convert unquoted text such as 0.9 and false, at any depth, as our YAML loader leaves it text."""
    if isinstance(value, dict):
        return {name: coerce_scalars(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(coerce_scalars, value))
    if not isinstance(value, Unquoted):
        return value
    with suppress(ValueError, RecursionError):
        if isinstance(read := json.loads(value), int | float):
            return read
    return str(value)


def _parse_parameters(parameters: dict[str, Any]) -> Any:
    if own := sorted(_RESERVED_PARAMETERS & set(parameters)):
        raise ValueError(f"{own[0]} cannot be set here")
    return coerce_scalars(parameters)


ExtraParameters = Annotated[dict[str, Any], AfterValidator(_parse_parameters)]


class Price(SettingsSection):
    """A model's prices are in US dollars per million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class LlmSettings(SettingsSection):
    """These settings decide how language models are called, for generation and as judges."""

    model: str | None = Field(default=None, min_length=1)
    """The language model that generates variants."""
    models: dict[GenerationStep, str] = {}
    """A different model for any of the steps `parse`, `manipulate`, `substitute`, `rewrite`,
    `verbalize` and `validate`."""
    provider: ProviderName | None = None
    """The kind of server. Unset, it is inferred from `OPENAI_BASE_URL`."""
    temperature: float | None = Field(default=0.0, ge=0, le=2)
    """The sampling temperature. `null` sends none."""
    reasoning_effort: str | None = None
    """The reasoning effort to request. Unset, none is sent."""
    parameters: ExtraParameters = {}
    """More fields for each request, such as `{seed: 1}`."""
    max_output_tokens: int | None = Field(default=None, ge=16)
    """The most tokens in a reply. Unset, three times the likely length."""
    context_window: int | None = Field(default=None, ge=256)
    """The most tokens that the server reads, if it has a limit."""
    prompts: str | None = None
    """A folder of prompts that replace the built-in ones of the same name."""

    prices: dict[str, Price] = {}
    """US dollars per million tokens, by model: `input`, `output`, `cached_input` (by default as
    input) and `cache_write` (by default 1.25 × input)."""
    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The cost cap in US dollars, for a run or a folder of experiments. Later commands keep it,
    `run` included."""
    confirmed: bool = False
    """Allow many paid calls with no cost cap. For this command only."""
    cache: str | None = None
    """A folder or S3 prefix for replies that several runs share. Unset, `llm/replies` in the
    run."""

    delivery: Delivery = "live"
    """How requests reach the model: at once, through the Batch API, as files to run elsewhere,
    or from the cache alone. For this command only."""
    offline_folder: str | None = None
    """The folder where offline delivery writes requests and looks for replies."""
    concurrency: int | None = Field(default=None, ge=1, le=1000)
    """The most calls in flight. Unset, 16, or the provider's lower limit."""
    requests_per_minute: int | None = Field(default=None, ge=1)
    """Your own request limit for each model, below the server's."""
    tokens_per_minute: int | None = Field(default=None, ge=1)
    """Your own token limit for each model, below the server's."""
    timeout: float = Field(default=120, gt=0)
    """Seconds to wait for one reply."""
    attempts: int = Field(default=10, ge=1)
    """Attempts for a call before its row fails. A 429 counts as a quarter of one."""
    retry_seconds: float = Field(default=0.5, ge=0)
    """The wait before the first retry. It doubles each time, up to 64 times this."""
    batch_requests: int = Field(default=50_000, ge=1)
    """The most requests in one batch file."""
    batch_bytes: int = Field(default=190_000_000, ge=1)
    """The most bytes in one batch file."""
    batch_tokens: int = Field(default=2_000_000, ge=1)
    """The most input tokens queued with the Batch API at once."""
    poll_seconds: float = Field(default=30, gt=0)
    """Seconds between checks of a batch's status."""

    @model_validator(mode="after")
    def _check_offline_folder(self) -> Self:
        if self.delivery == "offline" and not self.offline_folder:
            raise ValueError("offline delivery needs offline_folder")
        return self


Network = Annotated[str, AfterValidator(lambda text: str(ip_network(text)))]


class ScrapeSettings(SettingsSection):
    """These settings decide how `--scrape` fetches the pages that a dataset links to."""

    archive: Literal["first", "fallback", "never"] = "first"
    """When to use a link's archived copy: before the link itself, after it fails, or never."""
    allowed_networks: list[Network] = []
    """Networks that are not public but may be fetched from, such as `[10.20.0.0/16]`."""
    cache: str | None = None
    """A folder or S3 prefix for fetched pages. Unset, they go in the user's cache folder, or
    beside a run on S3."""
    concurrency: int = Field(default=16, ge=1, le=256)
    """The most pages fetched at once, over all hosts."""
    host_delay: float = Field(default=1, ge=0, le=3600)
    """Seconds between two requests to one host."""
    max_wait: float = Field(default=60, ge=0, le=3600)
    """The longest wait, in seconds, that `Retry-After` or `Crawl-delay` can impose."""
    attempts: int = Field(default=3, ge=1, le=10)
    """Attempts for one URL in one run."""
    timeout: float = Field(default=30, gt=0, le=3600)
    """Seconds allowed to download a page, redirects included."""
    extraction_timeout: float = Field(default=60, gt=0, le=3600)
    """Seconds allowed to extract the text of a page or PDF."""
    max_bytes: int = Field(default=20_000_000, ge=1)
    """The largest page in bytes, both before and after decompression."""
    max_redirects: int = Field(default=8, ge=0)
    """The most redirects followed for one URL."""


class RolesSettings(SettingsSection):
    """This chooses the semantic role labeller. `generate.spacy_model` parses the text either way."""

    model: str | None = None
    """The name or folder of a token-classification model that labels semantic roles. Unset, the
    embedded rules do."""


class HardenSettings(SettingsSection):
    """These settings decide which sets of examples `harden` tries in a judge's prompt."""

    sizes: tuple[int, ...] = (2, 4, 8)
    """The numbers of examples to try in the prompt. Each is even."""
    draws: int = Field(default=2, ge=1, le=20)
    """How many different sets of examples to try at each size."""
    per_attack: int = Field(default=25, ge=1)
    """How many sound variants of each attack are judged on train, and as many on dev."""
    example_tokens: int = Field(default=400, ge=16)
    """The most tokens that a claim with its evidence may have to serve as an example."""
    replies: dict[Label, Annotated[str, Field(min_length=1)]] = {}
    """The reply that an example shows, by label. Unset, it is inferred from the judge."""

    @field_validator("sizes")
    @classmethod
    def _check_sizes(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        if not sizes or any(size % 2 or not 2 <= size <= 64 for size in sizes):
            raise ValueError("examples come in pairs, so give even numbers from 2 to 64")
        return sizes


class DaskSettings(SettingsSection):
    """Set one of these to generate and judge on Dask, and not in the command's own process."""

    workers: int | None = Field(default=None, ge=1, le=256)
    """Start a local Dask cluster of this many processes. For this command only."""
    scheduler: str | None = Field(
        default=None, pattern=r"^((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}$"
    )
    """The address of a running Dask scheduler, such as `tcp://HOST:8786`. For this command only."""

    @model_validator(mode="after")
    def _check_one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("set workers or scheduler, not both")
        return self

    @property
    def is_wanted(self) -> bool:
        """Return whether a cluster was asked for."""
        return bool(self.workers or self.scheduler)


class Settings(SettingsSection):
    """The settings of a run: three that concern every stage, and then a section for each topic."""

    seed: int = Field(default=0, ge=0)
    """The seed that decides splits, wordings, samples and training order."""
    limit: int | None = Field(default=None, ge=1)
    """Work on a seeded sample of at most this many claims. Unset, on all. For this command only."""
    replace: bool = False
    """Let an unrelated dataset replace the run's claims and results. For this command only."""
    ingest: IngestSettings = IngestSettings()
    generate: GenerateSettings = GenerateSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    search: SearchSettings = SearchSettings()
    report: ReportSettings = ReportSettings()
    post: PostSettings = PostSettings()
    llm: LlmSettings = LlmSettings()
    scrape: ScrapeSettings = ScrapeSettings()
    roles: RolesSettings = RolesSettings()
    harden: HardenSettings = HardenSettings()
    dask: DaskSettings = DaskSettings()

    @property
    def training_seed(self) -> int:
        """Return `train.seed`, or else `seed`."""
        return self.seed if self.train.seed is None else self.train.seed


def with_section(settings: Settings, section: str, **values: object) -> Settings:
    """Return a copy of *settings* with *values* set in one section, without validating them.

    >>> with_section(Settings(), "train", steps=5).train.steps
    5
    """
    changed = getattr(settings, section).model_copy(update=values)
    return settings.model_copy(update={section: changed})
