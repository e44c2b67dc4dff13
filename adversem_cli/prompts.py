"""`adversem prompts` copies the built-in prompts for editing."""

from pathlib import Path

from adversem_cli.terminal import show
from adversem_core.errors import AdversemError


def copy_prompts(folder: Path, /) -> None:
    """Copy the built-in prompts to a folder, to edit them and name it in llm.prompts.

    Args:
        folder: Where they go. A file that is there already is left alone.
    """
    from adversem_core.llm.prompt_templates import BUILT_IN

    for prompt in sorted(BUILT_IN.glob("*.txt")):
        target = folder / prompt.name
        if target.exists():
            show(f"{target} is there already, and was left alone.")
            continue
        try:
            folder.mkdir(parents=True, exist_ok=True)
            target.write_bytes(prompt.read_bytes())
        except OSError as error:
            raise AdversemError(
                f"Cannot write {target}: {error.strerror}. Name another folder."
            ) from None
        show(str(target))
