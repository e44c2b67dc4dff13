"""Exporting a trained judge or a training set from a run, and tuning at a hosted provider."""

from adversem_core.export.hosted_tuning import cancel_tuning as cancel_tuning
from adversem_core.export.hosted_tuning import tune_hosted as tune_hosted
from adversem_core.export.judge_folder import export_judge as export_judge
from adversem_core.export.training_sets import export_training_set as export_training_set
