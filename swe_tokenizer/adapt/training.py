"""The one training loop: AdamW under a budget. With `accelerate` it runs in several processes, and can resume."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor
from tqdm import tqdm

from ..basics.interrupts import interrupts_held
from .budget import Budget, clock

if TYPE_CHECKING:
    from accelerate import Accelerator

_WARMUP_STEPS = 5
_CHECKPOINT_SHARE = 0.02  # of the time
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"


class Learner(torch.nn.Module):  # type: ignore[misc]
    """Something to train. Calling it with the number of a step gives that step's loss."""

    title = "Training"
    status = ""  # to show beside the progress
    momentum = 0.9

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Each with its `params` and its peak `lr`."""
        raise NotImplementedError

    def pace(self, step: int, spent: float) -> float:
        """The share of the peak rates: they rise, hold, and fall to zero over the second half of the budget."""
        return min((step + 1) / _WARMUP_STEPS, 1.0, 2 * (1 - spent))


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0

    def state_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class Job(NamedTuple):
    """The processes that train together, and the folder for their checkpoints."""

    accelerator: "Accelerator"
    folder: Path


def train(learner: Learner, budget: Budget, progress: Progress, *, job: Job | None = None, visible: bool) -> None:
    groups = learner.parameter_groups()
    parameters = [parameter for group in groups for parameter in group["params"]]
    peaks = [group["lr"] for group in groups]
    optimizer = torch.optim.AdamW(groups, betas=(learner.momentum, 0.98), eps=1e-10, weight_decay=0.0, fused=True)
    run = learner
    if job:
        run, optimizer = job.accelerator.prepare(learner, optimizer, device_placement=[False, False])
        job.accelerator.register_for_checkpointing(progress)
        if checkpoints := _checkpoints(job):
            job.accelerator.load_state(str(checkpoints[-1]))

    began, next_checkpoint = clock() - progress.seconds, 0.0
    spent = budget.spent(progress.steps, progress.seconds)
    with tqdm(desc=learner.title, initial=min(spent, 1), total=1.0, bar_format=_BAR, disable=not visible) as bar:
        while spent < 1:
            with torch.enable_grad():
                run(progress.steps).backward()
            if not torch.nn.utils.clip_grad_norm_(parameters, 1.0).isfinite():
                raise FloatingPointError("the gradient is not finite; check that the model worked before")
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * learner.pace(progress.steps, spent)
            with interrupts_held():
                optimizer.step()
                optimizer.zero_grad()
                progress.steps += 1
            progress.seconds = _agreed(clock() - began, job)
            spent = budget.spent(progress.steps, progress.seconds)
            if job and job.accelerator.is_main_process and (clock() >= next_checkpoint or spent >= 1):
                next_checkpoint = _save_checkpoint(job, progress)
            bar.set_postfix_str(f"step {progress.steps}, {learner.status}", refresh=False)
            bar.update(min(spent, 1) - bar.n)


def _agreed(seconds: float, job: Job | None) -> float:
    """All processes must stop after the same step."""
    if not job:
        return seconds
    mean: Tensor = job.accelerator.reduce(torch.tensor(seconds, device=job.accelerator.device), "mean")
    return float(mean)


def _checkpoints(job: Job) -> list[Path]:
    return sorted(job.folder.glob("checkpoint-*"))


def _save_checkpoint(job: Job, progress: Progress) -> float:
    """Return when the next one is due. It gets its name only when it is whole."""
    began, earlier = clock(), _checkpoints(job)
    unfinished = job.folder / "unfinished"
    job.accelerator.save_state(str(unfinished), safe_serialization=False)
    unfinished.rename(job.folder / f"checkpoint-{progress.steps:09}")
    for folder in earlier:
        shutil.rmtree(folder)
    return began + (clock() - began) / _CHECKPOINT_SHARE
