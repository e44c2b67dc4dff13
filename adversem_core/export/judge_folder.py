"""Exporting a trained judge as a folder that plain transformers loads, free of local paths."""

import json
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from adversem_core.config.settings import Settings, TrainSettings
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.export.cards import (
    collect_results,
    find_data_origin,
    find_model_origin,
    render_card,
    to_public_name,
)
from adversem_core.export.folders import require_empty_folder, write_folder_atomically
from adversem_core.export.standalone import write_standalone
from adversem_core.export.training_sets import pin_prompt
from adversem_core.hashing import file_key
from adversem_core.judges.stacked import ODDS_UNIT, find_stacked_base, group_classes
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompt, Prompts
from adversem_core.models.model_files import (
    TRAINING_RECORD,
    Design,
    ModelFiles,
    ModelKind,
    SemBertDesign,
    StackedDesign,
    find_model,
    read_class_labels,
    read_class_names,
    read_design,
    read_training_record,
)
from adversem_core.progress import log_progress
from adversem_core.report.training import describe_examples, describe_labels
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import RunFolder
from adversem_core.text import gathering, novelty

_VERSION = 1
#: Where transformers notes what it was loaded from.
_FILES_WITH_PATHS = ("config.json", "generation_config.json", "tokenizer_config.json")
_NOT_ON_THE_CARD = {"enabled", "base_model", "mixes", "trackers", "epochs", "checkpoint_every"}
_SEMBERT_SETTINGS = {"tags", "join", "tag_size", "max_propositions"}


def export_judge(
    run: RunFolder,
    settings: Settings,
    out: str | Path,
    name: str = "adversarial",
    *,
    adapter: bool = False,
    source: str | None = None,
    licence: str | None = None,
    base_licence: str | None = None,
) -> Path:
    """Write the run's judge *name* to the new folder *out*, and return the folder.

    The weights are merged with the base model's, unless *adapter* asks for the LoRA adapter alone.
    """
    folder = require_empty_folder(out)
    with run.store.lease():  # so that the weights and the results come from the same training
        trained, manifest = run.require_finished("train"), run.manifest()
        files = _find_judge_files(run, trained, name, adapter)
        train_settings = TrainSettings.model_validate(manifest.settings["train"])
        stacked = design if isinstance(design := read_design(files.folder), StackedDesign) else None
        base = find_stacked_base(files, stacked) if stacked else files.base
        base = base or _find_base_or_stub(train_settings.base_model)
        origins = [
            find_model_origin(base, base_licence),
            find_data_origin(manifest, source, licence),
        ]
        with write_folder_atomically(folder) as draft:
            if stacked:
                card = _write_stacked(draft, run, files, base, stacked)
            else:
                card = _write_tuned(draft, run, settings, name, files, base, adapter)
            shutil.copyfile(files.folder / TRAINING_RECORD, draft / TRAINING_RECORD)
            entries = {"version": 1, "name": f"{name}-exported", "judge": "hf:.", **card.entries}
            text = yaml.safe_dump(entries, sort_keys=False, allow_unicode=True)
            (draft / "judge.yaml").write_text(text, encoding="utf-8")
            front_matter = _make_front_matter(base, card.context.get("is_chat", False), adapter)
            text = render_card(card.template, run, front_matter, origins, name=name, **card.context)
            (draft / "README.md").write_text(text, encoding="utf-8")
            for weights in draft.glob(
                "*.safetensors"
            ):  # they are saved readable by their owner only
                shutil.copymode(draft / "README.md", weights)
    for caution in filter(None, (origin.caution for origin in origins)):
        log_progress(f"  export: {caution}")
    if card.context["results"] is None:
        log_progress(
            f"  export: the card has no results. To add them, first run: adversem evaluate {run.location}"
        )
    if adapter and not base.revision:
        log_progress(
            f"  export: its base is a folder, which it will look for at {to_public_name(base.name)}"
        )
    return folder


class _Card(NamedTuple):
    """The card's template with what fills it, and the entries of judge.yaml that suit the judge."""

    template: str
    context: dict[str, Any]
    entries: dict[str, Any]


def _write_tuned(
    draft: Path,
    run: RunFolder,
    settings: Settings,
    name: str,
    files: ModelFiles,
    base: ModelFiles,
    adapter: bool,
) -> _Card:
    manifest, is_chat = run.manifest(), files.kind is ModelKind.CHAT
    prompt = _load_training_prompt(manifest.stages["train"], settings) if is_chat else None
    record, results = read_training_record(files.folder), collect_results(run, name)
    labels = {label: label for label in record["labels"]} if prompt else _name_classes(files)
    tokenizer = _save_model(files, draft, adapter)
    if design := _make_public_design(files):
        design.save(draft)
    _write_json(draft / "labels.json", {"version": _VERSION, "labels": labels})
    entries: dict[str, Any] = {"labels": labels}
    if prompt:
        entries |= _save_prompt(prompt, list(labels), tokenizer, draft)
    if results and results.judge["threshold"] is not None:
        entries["threshold"] = results.judge["threshold"]
    context = {
        "labels": labels,
        "is_chat": is_chat,
        "design": design,
        "has_template": bool(tokenizer.chat_template),
        "adapter_of": to_public_name(base.name) if adapter else None,
        "revision": base.revision,
        "record": record,
        "settings": _select_card_settings(TrainSettings(**manifest.settings["train"]), record),
        "results": results,
    }
    return _Card("model", context, entries)


def _write_stacked(
    draft: Path, run: RunFolder, files: ModelFiles, base: ModelFiles, design: StackedDesign
) -> _Card:
    """Write the base model whole, with the judge's weights and the code that prepares its input."""
    _save_model(base, draft, adapter=False, is_loaded=True)
    design.model_copy(update={"base_model": None, "base_key": None}).save(draft)
    code = write_standalone([(gathering, "Gatherer"), (novelty, "measure_novelty")])
    (draft / "evidence.py").write_text(code, encoding="utf-8")
    record = read_training_record(files.folder)
    report = run.report() if "report" in run.manifest().stages else {}
    ranking = [row for row in report.get("ranking", ()) if row["judge"] in ("base", record["mix"])]
    context = {
        "record": record,
        "classes": group_classes(read_class_labels(base)),
        "odds_unit": ODDS_UNIT,
        "threshold": design.threshold,
        "examples": describe_examples(record),
        "effect_of_labels": describe_labels(record),
        "ranking": ranking,
        "results": report if len(ranking) == 2 else None,
    }
    return _Card("stacked", context, {"threshold": design.threshold})


def _find_judge_files(run: RunFolder, trained: StageRecord, name: str, adapter: bool) -> ModelFiles:
    if name not in trained.details:
        raise unknown_name_error("trained judge", name, trained.details)
    if not run.store.exists(f"models/{name}/{TRAINING_RECORD}"):
        raise AdversemError(
            f"{run.store.address(f'models/{name}')} is missing. Run: adversem train {run.location}"
        )
    files = find_model(str(run.store.fetch_folder(f"models/{name}")))
    if files.base and files.base.key != trained.inputs["base_model"]:
        raise AdversemError(
            f"{files.base.name} has changed since {name} was trained on it. Restore it, or train again."
        )
    if adapter and not files.base:
        raise AdversemError(
            f"{name} is a whole model, as it is stacked, tuned in full or given a new head. "
            "Leave out --adapter."
        )
    return files


def _find_base_or_stub(name: str) -> ModelFiles:
    """Return the base model, or a stub if it is gone: a whole model needs only its base's card."""
    try:
        return find_model(name)
    except AdversemError:
        return ModelFiles(name, Path(name))


def _load_training_prompt(trained: StageRecord, settings: Settings) -> Prompt:
    """Return the judge prompt, or raise if it has changed since training."""
    prompt = Prompts(settings.llm.prompts)["judge"]
    if prompt.key != trained.inputs["prompt"]:
        raise AdversemError(
            "The judge was trained on another prompt than the present one. Give --config a file "
            "whose llm.prompts names the folder with that prompt, or train again."
        )
    return prompt


def _name_classes(files: ModelFiles) -> dict[str, str]:
    """Return the label of each class, in the order of the outputs."""
    return dict(zip(read_class_names(files), map(str, read_class_labels(files)), strict=True))


def _save_model(files: ModelFiles, draft: Path, adapter: bool, is_loaded: bool = False) -> Any:
    """Save the weights and the tokenizer without local paths, and return the tokenizer.

    Merged weights are float32, as fewer bits would round an adapter away. With *is_loaded*, a
    whole model is saved anew and not copied, as its folder may hold anything.
    """
    import torch
    import transformers

    from adversem_core.models.loading import load_model, load_tokenizer

    if is_loaded or (files.base and not adapter):
        kinds = transformers.AutoModelForSequenceClassification, transformers.AutoModelForCausalLM
        _, model = load_model(files, kinds[files.kind is ModelKind.CHAT], dtype=torch.float32)
        model.save_pretrained(draft)
    else:
        shutil.copytree(files.folder, draft, dirs_exist_ok=True)
    tokenizer = load_tokenizer(files)
    tokenizer.save_pretrained(draft)
    for path in filter(Path.is_file, (draft / name for name in _FILES_WITH_PATHS)):
        entries = json.loads(path.read_text(encoding="utf-8"))
        _write_json(
            path,
            {name: value for name, value in entries.items() if not _is_path_entry(name, value)},
        )
    if adapter and files.base:
        named = {"base_model_name_or_path": to_public_name(files.base.name)}
        _write_json(draft / "adapter_config.json", files.read_json("adapter_config.json") | named)
        if not files.base.revision:
            _write_json(draft / "base.json", _hash_weights(files.base.folder))
    return tokenizer


def _hash_weights(folder: Path) -> dict[str, Any]:
    """Hash a local base's weights, since another model's folder may have the same name."""
    weights = sorted([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
    return {"version": _VERSION, "weights": {path.name: file_key(path) for path in weights}}


def _make_public_design(files: ModelFiles) -> Design | None:
    """Return the architecture's description, with no local paths in it.

    Without one, a voting model would be loaded as a plain classifier.
    """
    design = read_design(files.folder)
    if not isinstance(design, SemBertDesign):
        return design
    labeller = design.model_dump(include={"spacy_model", "role_model"}, exclude_none=True)
    return design.model_copy(
        update={entry: to_public_name(name) for entry, name in labeller.items()}
    )


def _is_path_entry(name: str, value: Any) -> bool:
    return isinstance(value, str) and name.endswith(("_path", "_file", "_dir"))


def _save_prompt(prompt: Prompt, replies: list[str], tokenizer: Any, draft: Path) -> dict[str, Any]:
    """Write prompt.json, and return the judge file's entries that pin the prompt and its labels."""
    from adversem_core.models.chat import ChatFormat

    entries = pin_prompt(prompt, list(map(Label, replies)))
    messages = entries["messages"]
    tokens = ChatFormat(draft.name, tokenizer, None, replies).replies
    _write_json(
        draft / "prompt.json",
        {
            "version": _VERSION,
            "messages": [
                {**each, "content": _escape_for_format(each["content"])} for each in messages
            ],
            "reply_tokens": dict(zip(replies, tokens, strict=True)),
        },
    )
    return entries


def _escape_for_format(template: str) -> str:
    """Escape every brace for `str.format`, except those of {claim} and {evidence}.

    >>> print(_escape_for_format('{claim} as {"a": 1}').format(claim="Say it"))
    Say it as {"a": 1}
    """
    doubled = template.replace("{", "{{").replace("}", "}}")
    return doubled.replace("{{claim}}", "{claim}").replace("{{evidence}}", "{evidence}")


def _make_front_matter(base: ModelFiles, is_chat: bool, adapter: bool) -> dict[str, Any]:
    return {
        "language": "en",
        "library_name": "peft" if adapter else "transformers",
        "pipeline_tag": "text-generation" if is_chat else "text-classification",
        **({"base_model": base.name} if base.revision else {}),
        "tags": ["adversem", "groundedness", "fact-verification"],
    }


def _select_card_settings(train_settings: TrainSettings, record: dict[str, Any]) -> dict[str, Any]:
    """Return the settings to show on the card, with automatic ones as training resolved them."""
    used = {name: record[name] for name in ("seed", "steps", "precision", "device")}
    used["architecture"] = train_settings.architecture.replace("auto", "baseline")
    unused = set() if train_settings.architecture == "sembert" else _SEMBERT_SETTINGS
    given = train_settings.model_dump(exclude=_NOT_ON_THE_CARD | unused)
    leave_out = ", ".join(train_settings.leave_out) or "nothing"
    return given | used | {"learning_rate": train_settings.peak_rate, "leave_out": leave_out}


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
