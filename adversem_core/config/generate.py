"""Settings of the generate stage."""

from typing import Literal

from pydantic import Field

from adversem_core.config.base import Section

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
