"""What leaves a run: a trained judge as a folder of its own, training sets, and hosted tuning."""

from adversem_core.export.hosted import cancel_tuning as cancel_tuning
from adversem_core.export.hosted import tune_hosted as tune_hosted
from adversem_core.export.judge_folder import export_judge as export_judge
from adversem_core.export.set_formats import export_training_set as export_training_set
