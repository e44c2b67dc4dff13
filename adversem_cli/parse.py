"""`adversem parse` prints AMR graphs."""

from pathlib import Path

from adversem_cli.options import BackendOptions, CommonOptions, Encoding, LlmOptions
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError


def parse(
    file: Path,
    /,
    *,
    encoding: Encoding = None,
    parsing: BackendOptions = BackendOptions(),
    llm: LlmOptions = LlmOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Print a PENMAN graph for each line of a file, with a blank line between.

    Args:
        file: One sentence on each line. Blank lines are skipped.
    """
    from adversem_core.generation.standalone import parse_texts
    from adversem_core.text.files import open_text

    settings = common.load_settings(**parsing.build_sections(llm), ingest={"encoding": encoding})
    with open_text(file, settings.ingest.encoding) as stream:
        lines = [" ".join(line.split()) for line in stream if line.strip()][: settings.limit]
    if not lines:
        raise AdversemError(f"{file} is empty. It needs one sentence on each line.")
    for text, parsed in zip(lines, parse_texts(lines, settings), strict=True):
        show(f"# ::snt {text}")
        if isinstance(parsed, Exception):
            show(f"# ::failed {': '.join(map(str, filter(None, parsed.args)))}\n(a / amr-empty)\n")
        else:
            show(f"# ::doubt {parsed.doubt}\n" * bool(parsed.doubt) + f"{parsed.graph.text}\n")
