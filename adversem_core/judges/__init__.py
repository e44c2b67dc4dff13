"""Judges: whatever decides whether evidence supports a claim. Each is named by a spec."""

from collections.abc import Collection

from adversem_core.judges.base import Judge
from adversem_core.judges.endpoint import EndpointJudge
from adversem_core.judges.first_check import naming_advice
from adversem_core.judges.function import FunctionJudge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.learnt import question_learnt
from adversem_core.judges.local import ClassifierJudge, LikelihoodJudge
from adversem_core.judges.prompted import PromptedJudge
from adversem_core.judges.sembert import SemBertJudge
from adversem_core.judges.stored import StoredJudge
from adversem_core.judges.voting import VotingJudge
from adversem_core.judges.weights import model_files
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.llm.prompting import Prompts
from adversem_core.models.classes import UnnamedClasses
from adversem_core.models.design import SemBertDesign, design_in


def judge_from_spec(
    spec: str | JudgeFile, engine: Engine | None = None, labels: Collection[Label] = ()
) -> Judge:
    """An llm: judge asks through *engine*. Our prompt offers the *labels* that the data has.

    A chat model that was tuned here is asked as it learnt, whatever the data and the prompts.
    """
    file = JudgeFile.of(spec) if isinstance(spec, str) else spec
    match file.kind:
        case "python":
            return FunctionJudge(file)
        case "http":
            return EndpointJudge(file)
        case "file":
            return StoredJudge(file)
        case "llm":
            assert engine, "an llm: judge needs an engine"
            return PromptedJudge(file, engine, labels)
    files = model_files(file.beside(file.target))
    design = design_in(files.folder)
    if file.precision != "auto" and (files.is_chat_model or design):
        raise file.error("precision is only for a plain classifier. Remove it.")
    if files.is_chat_model:
        prompts = engine.prompts if engine else Prompts(None)
        prompt, choices = question_learnt(files.folder) or (prompts["judge"], labels)
        return LikelihoodJudge(file, files, prompt, choices)
    try:
        if isinstance(design, SemBertDesign):
            return SemBertJudge(file, files, design, engine.store if engine else None)
        return VotingJudge(file, files) if design else ClassifierJudge(file, files)
    except UnnamedClasses as unnamed:
        raise naming_advice(file, files, unnamed) from None
