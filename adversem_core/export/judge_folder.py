"""A trained judge as a folder that plain transformers loads, and that names no path of this machine."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from adversem_core.config.settings import Settings, TrainSettings
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.export.cards import card, results_of
from adversem_core.export.folders import drafting, free_folder
from adversem_core.export.origins import data_origin, model_origin, public_name
from adversem_core.export.training_sets import pin_prompt
from adversem_core.hashing import file_key
from adversem_core.labels import Label
from adversem_core.llm.prompting import Prompt, Prompts
from adversem_core.models.classes import class_labels, class_names
from adversem_core.models.design import Design, SemBertDesign, design_in
from adversem_core.models.hub import TRAINING_RECORD, ModelFiles, find_model, training_record
from adversem_core.models.kinds import ModelKind
from adversem_core.progress import tell
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import Run

_VERSION = 1
#: Where transformers notes what it was loaded from.
_FILES_WITH_PATHS = ("config.json", "generation_config.json", "tokenizer_config.json")
_NOT_ON_THE_CARD = {"enabled", "base_model", "mixes", "trackers", "epochs", "checkpoint_every"}
_OF_SEMBERT = {"tags", "join", "tag_size", "max_propositions"}


def export_judge(
    run: Run,
    settings: Settings,
    out: str | Path,
    name: str = "adversarial",
    *,
    adapter: bool = False,
    source: str | None = None,
    licence: str | None = None,
    base_licence: str | None = None,
) -> Path:
    """Write the run's judge *name* to the new folder *out*: merged with its base, or as an *adapter*."""
    folder = free_folder(out)
    with run.store.lease():  # so that the weights and the results are of one training
        trained, manifest = run.finished("train"), run.manifest()
        files = _files_of(run, trained, name, adapter)
        wanted = TrainSettings.model_validate(manifest.settings["train"])
        base = files.base or _base_if_still_there(wanted.base_model)
        origins = [model_origin(base, base_licence), data_origin(manifest, source, licence)]
        prompt = _prompt_of(trained, settings) if files.kind is ModelKind.CHAT else None
        record, results = training_record(files.folder), results_of(run, name)
        labels = {label: label for label in record["labels"]} if prompt else _name_classes(files)
        with drafting(folder) as draft:
            tokenizer = _save_model(files, draft, adapter)
            if design := _public_design(files):
                design.save(draft)
            shutil.copyfile(files.folder / TRAINING_RECORD, draft / TRAINING_RECORD)
            _write_json(draft / "labels.json", {"version": _VERSION, "labels": labels})
            entries: dict[str, Any] = {
                "name": f"{name}-exported",
                "judge": "hf:.",
                "labels": labels,
            }
            if prompt:
                entries |= _save_prompt(prompt, list(labels), tokenizer, draft)
            if results and results.judge["threshold"] is not None:
                entries["threshold"] = results.judge["threshold"]
            text = yaml.safe_dump({"version": 1, **entries}, sort_keys=False, allow_unicode=True)
            (draft / "judge.yaml").write_text(text, encoding="utf-8")
            text = card(
                "model",
                run,
                _front_matter(base, bool(prompt), adapter),
                origins,
                name=name,
                labels=labels,
                is_chat=bool(prompt),
                design=design,
                has_template=bool(tokenizer.chat_template),
                adapter_of=public_name(base.name) if adapter else None,
                revision=base.revision,
                record=record,
                settings=_settings_on_the_card(wanted, record),
                results=results,
            )
            (draft / "README.md").write_text(text, encoding="utf-8")
            for weights in draft.glob("*.safetensors"):  # saved for their owner's eyes only
                shutil.copymode(draft / "README.md", weights)
    for caution in filter(None, (origin.caution for origin in origins)):
        tell(f"  export: {caution}")
    if results is None:
        tell(
            f"  export: the card has no results. To add them, first run: adversem evaluate {run.location}"
        )
    if adapter and not base.revision:
        tell(f"  export: its base is a folder, which it will look for at {public_name(base.name)}")
    return folder


def _files_of(run: Run, trained: StageRecord, name: str, adapter: bool) -> ModelFiles:
    if name not in trained.details:
        raise unknown_name("trained judge", name, trained.details)
    if not run.store.exists(f"models/{name}/{TRAINING_RECORD}"):
        raise AdversemError(
            f"{run.store.address(f'models/{name}')} is missing. Run: adversem train {run.location}"
        )
    files = find_model(str(run.store.reading_folder(f"models/{name}")))
    if files.base and files.base.key != trained.inputs["base_model"]:
        raise AdversemError(
            f"{files.base.name} has changed since {name} was trained on it. Restore it, or train again."
        )
    if adapter and not files.base:
        raise AdversemError(
            f"{name} is a whole model, as it was tuned in full or given a new head. Leave out --adapter."
        )
    return files


def _base_if_still_there(name: str) -> ModelFiles:
    """A whole model needs of its base only the card."""
    try:
        return find_model(name)
    except AdversemError:
        return ModelFiles(name, Path(name))


def _prompt_of(trained: StageRecord, settings: Settings) -> Prompt:
    prompt = Prompts(settings.llm.prompts)["judge"]
    if prompt.key != trained.inputs["prompt"]:
        raise AdversemError(
            "The judge was trained on another prompt than the present one. Give --config a file "
            "whose llm.prompts names the folder with that prompt, or train again."
        )
    return prompt


def _name_classes(files: ModelFiles) -> dict[str, str]:
    """Return the label of each class, in the order of the outputs."""
    return dict(zip(class_names(files), map(str, class_labels(files)), strict=True))


def _save_model(files: ModelFiles, draft: Path, adapter: bool) -> Any:
    """Returns the tokenizer. Merged weights are float32, as fewer bits would round an adapter away."""
    import torch
    import transformers

    from adversem_core.models.loading import load, load_tokenizer

    if files.base and not adapter:
        kinds = transformers.AutoModelForSequenceClassification, transformers.AutoModelForCausalLM
        _, model = load(files, kinds[files.kind is ModelKind.CHAT], dtype=torch.float32)
        model.save_pretrained(draft)
    else:
        shutil.copytree(files.folder, draft, dirs_exist_ok=True)
    tokenizer = load_tokenizer(files)
    tokenizer.save_pretrained(draft)
    for path in filter(Path.is_file, (draft / name for name in _FILES_WITH_PATHS)):
        entries = json.loads(path.read_text(encoding="utf-8"))
        _write_json(
            path, {name: value for name, value in entries.items() if not _is_a_path(name, value)}
        )
    if adapter and files.base:
        named = {"base_model_name_or_path": public_name(files.base.name)}
        _write_json(draft / "adapter_config.json", files.read_json("adapter_config.json") | named)
        if not files.base.revision:
            _write_json(draft / "base.json", _hash_weights(files.base.folder))
    return tokenizer


def _hash_weights(folder: Path) -> dict[str, Any]:
    """A base is looked for by its folder's name, which another model may have too."""
    weights = sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
    return {"version": _VERSION, "weights": {path.name: file_key(path) for path in weights}}


def _public_design(files: ModelFiles) -> Design | None:
    """Without it a vote would be read as a plain classifier."""
    design = design_in(files.folder)
    if not isinstance(design, SemBertDesign):
        return design
    labeller = design.model_dump(include={"spacy_model", "role_model"}, exclude_none=True)
    return design.model_copy(update={entry: public_name(name) for entry, name in labeller.items()})


def _is_a_path(name: str, value: Any) -> bool:
    return isinstance(value, str) and name.endswith(("_path", "_file", "_dir"))


def _save_prompt(prompt: Prompt, replies: list[str], tokenizer: Any, draft: Path) -> dict[str, Any]:
    """Returns the entries of a judge file that pin it, whatever labels another dataset has."""
    from adversem_core.models.chat import ChatFormat

    entries = pin_prompt(prompt, list(map(Label, replies)))
    messages = entries["messages"]
    tokens = ChatFormat(draft.name, tokenizer, None, replies).replies
    _write_json(
        draft / "prompt.json",
        {
            "version": _VERSION,
            "messages": [{**each, "content": _for_format(each["content"])} for each in messages],
            "reply_tokens": dict(zip(replies, tokens, strict=True)),
        },
    )
    return entries


def _for_format(template: str) -> str:
    """
    >>> print(_for_format('{claim} as {"a": 1}').format(claim="Say it"))
    Say it as {"a": 1}
    """
    doubled = template.replace("{", "{{").replace("}", "}}")
    return doubled.replace("{{claim}}", "{claim}").replace("{{evidence}}", "{evidence}")


def _front_matter(base: ModelFiles, is_chat: bool, adapter: bool) -> dict[str, Any]:
    return {
        "language": "en",
        "library_name": "peft" if adapter else "transformers",
        "pipeline_tag": "text-generation" if is_chat else "text-classification",
        **({"base_model": base.name} if base.revision else {}),
        "tags": ["adversem", "groundedness", "fact-verification"],
    }


def _settings_on_the_card(wanted: TrainSettings, record: dict[str, Any]) -> dict[str, Any]:
    """With what was left to the job as it came out."""
    used = {name: record[name] for name in ("seed", "steps", "precision", "device")}
    unused = set() if wanted.architecture == "sembert" else _OF_SEMBERT
    given = wanted.model_dump(exclude=_NOT_ON_THE_CARD | unused)
    leave_out = ", ".join(wanted.leave_out) or "nothing"
    return given | used | {"learning_rate": wanted.peak_rate, "leave_out": leave_out}


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
