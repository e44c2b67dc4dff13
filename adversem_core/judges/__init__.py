"""Judges: whatever decides whether evidence supports a claim. Each is named by a spec.

A kind of judge is a subclass of `Judge` that sets `kind`. `registry` finds those in this package's
modules, and those that installed packages add.
"""

from collections.abc import Collection

from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine


def judge_from_spec(
    spec: str | JudgeFile, engine: Engine | None = None, labels: Collection[Label] = ()
) -> Judge:
    """Return the judge that *spec* names.

    An llm: judge makes its calls through *engine*. The built-in prompt offers only *labels*, which
    are those that the data has.
    """
    file = JudgeFile.from_spec(spec) if isinstance(spec, str) else spec
    return file.judge_class.create(file, engine, labels)
