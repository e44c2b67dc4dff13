"""Where a local judge's model is: a name, a folder, or a folder that a run on S3 wrote."""

from adversem_core.errors import AdversemError
from adversem_core.models.hub import ModelFiles, find_model
from adversem_core.store.locations import is_on_s3, store_at


def model_files(name: str) -> ModelFiles:
    if not is_on_s3(name):
        return find_model(name)
    # From the run's root, where files wait while the folder is being replaced.
    run, _, judge = name.rstrip("/").rpartition("/models/")
    folder = store_at(run).reading_folder(f"models/{judge}") if is_on_s3(run) else None
    if folder is None or not folder.is_dir():
        raise AdversemError(
            f"There is no trained judge at {name}. Name one as s3://BUCKET/RUN/models/NAME, or "
            "copy the model to a folder."
        )
    return ModelFiles(name, folder)
