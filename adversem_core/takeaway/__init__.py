"""What leaves a run: a trained judge as a folder of its own, training sets, and hosted tuning."""

from adversem_core.takeaway.hosted import cancel_tuning, tune_hosted
from adversem_core.takeaway.judge_folder import export_judge
from adversem_core.takeaway.set_formats import export_training_set

__all__ = ["cancel_tuning", "export_judge", "export_training_set", "tune_hosted"]
