"""`adversem generate` makes a run's variants."""

from adversem_cli.options import BatchLlmOptions, DaskOptions, GenerationOptions
from adversem_cli.stages import run_stage


def generate(
    run: str,
    /,
    *,
    generation: GenerationOptions = GenerationOptions(),
    llm: BatchLlmOptions = BatchLlmOptions(),
    common: DaskOptions = DaskOptions(),
) -> None:
    """Make adversarial variants of a run's claims.

    Args:
        run: The run folder.
    """
    run_stage("generate", run, common, llm.dry_run, **generation.build_sections(llm))
