"""Every setting of a run, with its default, by section."""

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

from adversem_core.labels import Label, label_named
from adversem_core.text.files import check_encoding


class Section(BaseModel):
    """Frozen settings in which a misspelt name is an error. They never hold a secret."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,  # a secret may be given by mistake
    )


ColumnRole = Literal["claim", "evidence", "label", "id", "split"]


def _by_any_name(value: Any) -> Any:
    value = str(value) if isinstance(value, bool) else value
    return label_named(value) or value if isinstance(value, str) else value


class IngestSettings(Section):
    """How a dataset is read and split."""

    columns: dict[ColumnRole, str] = Field(
        default={}, description="The file's own name for a column, where it is not a usual one."
    )
    labels: dict[str, Annotated[Label, BeforeValidator(_by_any_name)]] = Field(
        default={}, description="What the file's own labels mean, where they are not usual ones."
    )
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = Field(
        default=None, description="The encoding of the dataset's text files. Null detects it."
    )
    scrape: bool = Field(default=False, description="Fetch the evidence from the dataset's links.")
    knowledge_store: str | None = Field(
        default=None, description="AVeriTeC's knowledge store, to select the evidence from."
    )
    evidence_tokens: int | None = Field(
        default=None,
        ge=16,
        description="The budget for selected evidence. Null leaves given evidence whole.",
    )
    skip_flagged: bool = Field(
        default=False, description="Leave out the rows that FEVER 2.0's organisers flagged."
    )
    method: Literal["families", "paper"] = Field(
        default="families", description="paper applies the paper's filter and sizes."
    )
    splits_from: str | None = Field(default=None, description="A run whose splits this one keeps.")
    dev_share: float = Field(default=0.1, ge=0, le=1, description="Share of claims for dev.")
    test_share: float = Field(default=0.25, ge=0, le=1, description="Share of claims for test.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.dev_share + self.test_share > 1:
            raise ValueError("dev_share and test_share add up to more than 1")
        if self.scrape and self.knowledge_store:
            raise ValueError("scrape and knowledge_store exclude each other")
        return self


class ScrapeSettings(Section):
    """How the pages that a dataset links to are fetched."""

    archive: Literal["first", "fallback", "never"] = Field(
        default="first", description="When to ask for a link's archived copy."
    )
    allowed_networks: list[Annotated[str, AfterValidator(lambda text: str(ip_network(text)))]] = (
        Field(default=[], description="Networks that are not public but may be fetched from.")
    )
    cache: str | None = Field(default=None, description="A folder or S3 prefix for the pages.")
    concurrency: int = Field(default=16, ge=1, le=256, description="Pages being fetched at once.")
    host_delay: float = Field(
        default=1, ge=0, le=3600, description="Seconds between two requests to one host."
    )
    max_wait: float = Field(
        default=60, ge=0, le=3600, description="The most seconds that a host can ask us to wait."
    )
    attempts: int = Field(default=3, ge=1, le=10, description="Tries for one address in one run.")
    timeout: float = Field(
        default=30, gt=0, le=3600, description="Seconds to download a page, redirects included."
    )
    extraction_timeout: float = Field(
        default=60, gt=0, le=3600, description="Seconds to find the text of a page or PDF."
    )
    max_bytes: int = Field(
        default=20_000_000, ge=1, description="The size of a page, before and after unpacking."
    )
    max_redirects: int = Field(default=8, ge=0, description="Redirects followed for one address.")


Backend = Literal["embedded", "amrlib", "llm", "hybrid", "direct"]


class GenerateSettings(Section):
    """How variants are made and checked."""

    attacks: tuple[str, ...] = Field(
        default=(), description="Attacks to apply; 'a+b' composes two. Empty means all of them."
    )
    backend: Backend = Field(default="embedded", description="What parses and verbalizes.")
    method: Literal["checked", "paper"] = Field(
        default="checked",
        description="For the llm back end: with our checks, or as the paper has it, with no sound label.",
    )
    spacy_model: str = Field(
        default="en_core_web_sm", description="An English spaCy pipeline: its name or its folder."
    )
    amrlib_parser: str = Field(
        default="parse_xfm_bart_base",
        description="For the amrlib back end: a parser's folder, or a published model's name.",
    )
    amrlib_generator: str = Field(
        default="generate_t5wtense",
        description="For the amrlib back end: a generator's folder, or a published model's name.",
    )
    entailment_model: str | None = Field(
        default="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        description="The NLI model that checks each declared relation. Null skips that check.",
    )
    sentences_per_response: int | None = Field(
        default=None,
        ge=1,
        description="The most sentences of a response to try. Null means 5, or 2 with a language model.",
    )
    claims_from_evidence: int = Field(
        default=1,
        ge=0,
        description="Supported claims that ingest makes from the evidence of each unlabelled row.",
    )
    draw: int = Field(
        default=0,
        ge=0,
        description="Another number words the train and dev variants anew. Test variants stay.",
    )
    cache: str | None = Field(
        default=None, description="A folder or s3:// address for variants that several runs share."
    )
    shard_size: int = Field(default=50, ge=1, description="Claims in each unit of saved work.")

    @property
    def is_prompted(self) -> bool:
        return self.backend in ("llm", "hybrid", "direct")

    @property
    def most_sentences(self) -> int:
        return self.sentences_per_response or (2 if self.is_prompted else 5)


Architecture = Literal["baseline", "vote", "sembert"]
TagSet = Literal["all", "tags1", "dream", "triples"]
#: The thesis writes DREAM.
TagSetInAnyCase = Annotated[TagSet, BeforeValidator(lambda name: str(name).lower())]
Join = Literal["linear", "attention"]


class RolesSettings(Section):
    """What finds the roles. Sentences are analysed with `generate.spacy_model` either way."""

    model: str | None = Field(
        default=None,
        description="A token-classification model, by folder or name, in place of the embedded rules.",
    )


Mix = Literal["regular", "adversarial", "proportional", "mined"]
Tracker = Literal["tensorboard", "wandb", "mlflow", "comet_ml", "clearml", "aim", "trackio"]

#: They change what a step needs or shows, and not what it learns, so a job resumes across them.
HOW_IT_RUNS = {"accumulation", "gradient_checkpointing", "processes", "fsdp", "trackers"}


class TrainSettings(Section):
    """How the judges are trained. All get the same settings and the same number of steps."""

    enabled: bool | None = Field(
        default=None,
        description="Whether a whole run trains judges of its own. Null means unless one is named.",
    )
    base_model: str = Field(
        default="cross-encoder/nli-deberta-v3-small",
        description="An NLI classifier, an encoder or a chat model: its name or its folder.",
    )
    seed: int | None = Field(
        default=None, ge=0, description="A seed for training alone. Null means the run's."
    )

    architecture: Architecture = Field(
        default="baseline",
        description="The evidence as one text, a vote of its pieces, or SemBERT.",
    )
    tags: TagSetInAnyCase = Field(
        default="tags1", description="SemBERT's tags: a set of roles, or triples."
    )
    join: Join = Field(default="linear", description="How SemBERT joins a word's propositions.")
    tag_size: int = Field(default=10, ge=1, le=1024, description="The size of a tag's embedding.")
    max_propositions: int = Field(
        default=12, ge=1, le=256, description="The most propositions that SemBERT reads in a row."
    )

    mixes: tuple[Mix, ...] = Field(
        default=("regular", "adversarial"), min_length=1, description="A judge is trained on each."
    )
    rows: Literal["sound", "all"] = Field(
        default="sound", description="Sound labels with cues balanced, or every labelled variant."
    )
    claim_pairs: float = Field(
        default=0.35, ge=0, le=0.5, description="Share of draws with a reworded claim as evidence."
    )
    rounds: int = Field(default=3, ge=1, description="How often the mined mix looks for errors.")
    share: float = Field(default=1, gt=0, le=1, description="Share of the train families to use.")
    leave_out: tuple[str, ...] = Field(default=(), description="Attacks to keep out of training.")

    steps: int | None = Field(
        default=None, ge=1, description="Optimiser steps. Null means by epochs, and at least 30."
    )
    epochs: float = Field(default=1, gt=0, le=1000, description="Passes over the adversarial mix.")
    batch_size: int = Field(default=16, ge=1, description="Rows in each step, over all processes.")
    learning_rate: float | None = Field(
        default=None, gt=0, lt=1, description="The peak. Null means 5e-4 for LoRA, 2e-5 for full."
    )
    tuning: Literal["lora", "full"] = Field(default="lora", description="Which weights change.")
    lora_rank: int = Field(default=16, ge=1, description="The rank of the LoRA adapters.")
    dropout: bool = Field(default=False, description="Whether the model's own dropout is on.")
    max_tokens: int = Field(
        default=256, ge=32, description="Evidence is shortened so that a training row fits this."
    )
    checkpoint_every: int | None = Field(
        default=None,
        ge=1,
        description="Steps between checkpoints. Null means a quarter, up to 500.",
    )
    dev_rows: int = Field(
        default=500, ge=0, description="The most dev rows to score at each. 0 keeps the last step."
    )

    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="auto is bf16 on a GPU that has it, and fp32 elsewhere."
    )
    four_bit: bool = Field(
        default=False, description="Load the base in 4 bits. Needs bitsandbytes."
    )
    accumulation: int = Field(default=1, ge=1, description="Passes to split a step's rows over.")
    gradient_checkpointing: bool = Field(default=False, description="Trade time for memory.")
    processes: Annotated[int, Field(ge=1, le=64)] | Literal["gpus"] = Field(
        default=1, description="Processes that share each step: a number, or gpus for one on each."
    )
    fsdp: bool = Field(default=False, description="Shard the model over the GPUs.")
    trackers: tuple[Tracker, ...] = Field(default=(), description="Where accelerate logs the loss.")

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.four_bit and (self.tuning == "full" or self.fsdp):
            raise ValueError("four_bit needs tuning: lora, and no fsdp")
        if len(set(self.mixes)) < len(self.mixes):
            raise ValueError("a mix is named twice")
        return self

    @property
    def named_mixes(self) -> tuple[Mix, ...] | None:
        """None if they are left at their default, in which case an experiment has its own."""
        return self.mixes if "mixes" in self.model_fields_set else None

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or (5e-4 if self.tuning == "lora" else 2e-5)


SplitChoice = Literal["train", "dev", "test", "all"]

#: How a judge's address or header names an environment variable.
VARIABLE = re.compile(r"\$\{(\w+)\}")


class EvaluateSettings(Section):
    """Which judges are tested, and on what."""

    judges: tuple[str, ...] = Field(
        default=(), description="Judges to test beside the run's own: specs or judge files."
    )
    split: SplitChoice | None = Field(
        default=None, description="The claims to test on. Null means test, or all without training."
    )
    per_attack: int | None = Field(
        default=None,
        ge=1,
        description="Judge a seeded sample of this many variants of each attack.",
    )
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["dev"] | None = Field(
        default=None, description="The score that counts as support, or dev to choose it there."
    )
    first_check: bool = Field(
        default=True, description="Stop a judge that is broken on obvious pairs."
    )
    ask_twice: int | None = Field(
        default=None, ge=0, description="Questions to repeat. Null means a tenth, from 20 to 200."
    )
    explain: int = Field(
        default=2, ge=0, le=20, description="Variants to shade in the report, for each local judge."
    )
    afresh: bool = Field(
        default=False, description="Ask functions and remote judges again, past every cache."
    )
    timeout: float | None = Field(
        default=None, gt=0, le=86_400, description="Seconds for a function or endpoint to answer."
    )

    @field_validator("judges")
    @classmethod
    def _hold_no_secret(cls, specs: tuple[str, ...]) -> tuple[str, ...]:
        """Specs are stored, and shown by the orchestrator."""
        for spec in (each for each in specs if "://" in each):
            logins = re.findall(r"://(?:[^/@:]*:)?([^/]*)@", spec)
            values = [part.split("=", 1)[-1] for part in spec.partition("?")[2].split("&") if part]
            if not all(map(VARIABLE.fullmatch, [*logins, *values])):
                raise ValueError(
                    "an address may hold a secret in its password or its query. Put the value in "
                    "the environment and write ${NAME}, or move the address to a judge file"
                )
        return tuple(dict.fromkeys(specs))


class ReportSettings(Section):
    """What the report shows."""

    slice_by: tuple[str, ...] | None = Field(
        default=None,
        description="The dataset's columns to slice results by. By default, those with few values.",
    )


BLOCK = "block:"

_SECRET_NAME = re.compile(rf"[A-Za-z_]\w*|{BLOCK}[a-z0-9-]+", re.ASCII)
# So that Prefect refuses an address as a deployment's parameter, rather than storing it.
_ONLY_A_NAME: JsonDict = {"pattern": f"^({_SECRET_NAME.pattern})$"}
_BASE = re.compile(r"https?://[^\s/?#@<>|]+(/[^\s?#<>|]*)?")


class PostSettings(Section):
    """Where a report's summary is posted, and what it may hold."""

    enabled: bool = Field(
        default=True, description="Post to Slack and the webhook, if they are set."
    )
    slack: str | None = Field(
        default=None,
        description="The environment variable, or block:NAME, that holds a Slack webhook's address. "
        "Null means ADVERSEM_SLACK_URL, if that is set.",
        json_schema_extra=_ONLY_A_NAME,
    )
    webhook: str | None = Field(
        default=None,
        description="The environment variable, or block:NAME, that holds a JSON webhook's address. "
        "Null means ADVERSEM_WEBHOOK_URL, if that is set.",
        json_schema_extra=_ONLY_A_NAME,
    )
    link_base: str | None = Field(
        default=None,
        max_length=500,
        description="Where a browser finds the run folder. {run} stands for the folder's name.",
    )
    link_days: float = Field(
        default=0.0,
        ge=0,
        le=7,
        description="On S3, post a presigned link that lasts this long. Whoever has it can read "
        "the report, claims included. 0 makes none.",
    )
    since: str | None = Field(
        default=None,
        description="The run to measure the change from. Null means this run's last evaluation.",
    )
    examples: int = Field(
        default=0, ge=0, le=5, description="Quote this many variants that fooled a judge."
    )
    quote_errors: bool = Field(
        default=False, description="Put the error in a notice of failure. It may quote the data."
    )
    attempts: int = Field(default=4, ge=1, le=10, description="Tries for each post.")
    timeout: float = Field(default=10.0, gt=0, le=120, description="Seconds to wait for a reply.")

    @field_validator("slack", "webhook")
    @classmethod
    def _is_only_a_name(cls, name: str | None) -> str | None:
        if name is None or _SECRET_NAME.fullmatch(name):
            return name
        raise ValueError(
            "an address is a secret, so give the name of the environment variable that holds it, "
            f"or {BLOCK}NAME for a Prefect Secret block"
        )

    @field_validator("link_base")
    @classmethod
    def _is_a_plain_address(cls, base: str | None) -> str | None:
        if base is None or _BASE.fullmatch(base):
            return base
        raise ValueError("give an http:// or https:// address with no password, query or space")


class HardenSettings(Section):
    """Which sets of examples are tried in a judge's prompt, and on how much."""

    sizes: tuple[int, ...] = Field(
        default=(2, 4, 8), description="The numbers of examples to try; each is even."
    )
    draws: int = Field(default=2, ge=1, le=20, description="Different sets to try at each size.")
    per_attack: int = Field(
        default=25, ge=1, description="Variants of each attack to judge on train, and on dev."
    )
    example_tokens: int = Field(
        default=400, ge=16, description="A longer claim with its evidence is no example."
    )
    replies: dict[Label, Annotated[str, Field(min_length=1)]] = Field(
        default={}, description="By label, the reply that an example shows."
    )

    @field_validator("sizes")
    @classmethod
    def _are_whole_pairs(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        if not sizes or any(size % 2 or not 2 <= size <= 64 for size in sizes):
            raise ValueError("examples come in pairs, so give even numbers from 2 to 64")
        return sizes


ProviderName = Literal["openai", "azure", "gemini", "vllm", "llamacpp", "ollama", "other"]
GenerationStep = Literal["parse", "manipulate", "substitute", "rewrite", "verbalize", "validate"]
Delivery = Literal["live", "batch", "offline", "replay"]

# The engine sets these itself, or could not read or price the replies that they ask for.
_OWN_PARAMETERS = {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}


def typed(value: Any) -> Any:
    """YAML is read as text, so here "0.9" becomes a number and "false" a boolean."""
    if isinstance(value, dict):
        return {name: typed(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(typed, value))
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(read := json.loads(value), int | float):
            return read
    return value


def _not_our_own(parameters: dict[str, Any]) -> Any:
    if own := sorted(_OWN_PARAMETERS & set(parameters)):
        raise ValueError(f"{own[0]} cannot be set here")
    return typed(parameters)


ExtraParameters = Annotated[dict[str, Any], AfterValidator(_not_our_own)]


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, description="Null means as input.")
    cache_write: float | None = Field(default=None, ge=0, description="Null means 1.25 × input.")


class LlmSettings(Section):
    """How language models are called, for generation and as judges."""

    model: str | None = Field(default=None, min_length=1, description="The model that generates.")
    models: dict[GenerationStep, str] = Field(
        default={}, description="Another model for some steps of generation."
    )
    provider: ProviderName | None = Field(
        default=None, description="Whose server it is. Null means going by its address."
    )
    temperature: float | None = Field(default=0.0, ge=0, le=2, description="Null sends none.")
    reasoning_effort: str | None = Field(default=None, description="Null sends none.")
    parameters: ExtraParameters = Field(default={}, description="More fields for each request.")
    max_output_tokens: int | None = Field(
        default=None, ge=16, description="The cap on a reply. Null fits it to the step."
    )
    context_window: int | None = Field(
        default=None, ge=256, description="The tokens that the server reads, if it has a limit."
    )
    prompts: str | None = Field(
        default=None, description="A folder of prompts that replace those of the same name."
    )

    prices: dict[str, Price] = Field(default={}, description="By model.")
    max_cost: float | None = Field(
        default=None, ge=0, allow_inf_nan=False, description="US dollars for the whole run."
    )
    confirmed: bool = Field(default=False, description="Make many paid calls with no cap.")
    cache: str | None = Field(
        default=None,
        description="A folder or s3:// address for replies that runs share. Null keeps them in the run.",
    )

    delivery: Delivery = Field(default="live", description="How requests reach the model.")
    offline_folder: str | None = Field(
        default=None, description="For offline delivery: where requests go and replies are found."
    )
    concurrency: int | None = Field(
        default=None, ge=1, le=1000, description="Calls in flight. Null means 16, or fewer locally."
    )
    requests_per_minute: int | None = Field(
        default=None, ge=1, description="Your own limit for each model, below the server's."
    )
    tokens_per_minute: int | None = Field(
        default=None, ge=1, description="Your own limit for each model, below the server's."
    )
    timeout: float = Field(default=120, gt=0, description="Seconds to wait for one reply.")
    attempts: int = Field(default=10, ge=1, description="Tries of a call before its row fails.")
    retry_seconds: float = Field(default=0.5, ge=0, description="The first wait before a retry.")
    batch_requests: int = Field(default=50_000, ge=1, description="Lines in a batch file at most.")
    batch_bytes: int = Field(default=190_000_000, ge=1, description="A batch file's size at most.")
    batch_tokens: int = Field(
        default=2_000_000, ge=1, description="Input tokens queued with the Batch API at most."
    )
    poll_seconds: float = Field(default=30, gt=0, description="Between looks at a batch.")

    @model_validator(mode="after")
    def _offline_has_a_folder(self) -> Self:
        if self.delivery == "offline" and not self.offline_folder:
            raise ValueError("offline delivery needs offline_folder")
        return self


class DaskSettings(Section):
    """Where local models generate and judge. With neither set, in the command's own process."""

    workers: int | None = Field(
        default=None, ge=1, le=256, description="Start a cluster of so many processes here."
    )
    scheduler: str | None = Field(
        default=None,
        pattern=r"^((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}$",
        description="A running scheduler's address, such as tcp://HOST:8786.",
    )

    @model_validator(mode="after")
    def _name_one_cluster(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("set workers or scheduler, not both")
        return self

    @property
    def is_wanted(self) -> bool:
        return bool(self.workers or self.scheduler)


class Settings(Section):
    """The settings of all stages."""

    seed: int = Field(default=0, ge=0, description="Decides splits, wordings and training order.")
    limit: int | None = Field(default=None, ge=1, description="Work on at most this many claims.")
    replace: bool = Field(
        default=False, description="Let an unrelated dataset replace the one that the run holds."
    )
    ingest: IngestSettings = IngestSettings()
    scrape: ScrapeSettings = ScrapeSettings()
    generate: GenerateSettings = GenerateSettings()
    roles: RolesSettings = RolesSettings()
    train: TrainSettings = TrainSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    report: ReportSettings = ReportSettings()
    post: PostSettings = PostSettings()
    harden: HardenSettings = HardenSettings()
    llm: LlmSettings = LlmSettings()
    dask: DaskSettings = DaskSettings()


def with_section(settings: Settings, section: str, **values: object) -> Settings:
    """A copy with other *values* in one section. They are not validated.

    >>> with_section(Settings(), "train", steps=5).train.steps
    5
    """
    changed = getattr(settings, section).model_copy(update=values)
    return settings.model_copy(update={section: changed})
