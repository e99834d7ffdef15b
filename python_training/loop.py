"""The training loop of every stage: seeding, rate schedule, logging, samples and checkpoints."""

import io
import math
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.optim import Optimizer
from tqdm import tqdm

from fagans_fast.io.atomic import write_atomically
from python_training.data import store
from python_training.errors import TrainingError
from python_training.presets import Schedule
from python_training.run import Run

WARM_UP = 0.05
REPORT_STEPS = 50
SHEET_FACES = 8


class Loop:
    """Each step is seeded from its number, so a resumed run matches an uninterrupted one."""

    def __init__(self, run: Run, name: str, schedule: Schedule, fingerprint: str) -> None:
        self.run, self.name, self.schedule, self.fingerprint = run, name, schedule, fingerprint
        self.checkpoint = run.folder / f"{name}.checkpoint"
        self._losses: dict[str, Tensor] = {}
        self._step = 0
        self._seed("start")  # The same in every process, so that their networks start alike.

    def _seed(self, *purpose: object) -> None:
        torch.manual_seed(zlib.crc32(repr((self.run.preset.seed, self.name, purpose)).encode()))

    def _rate_factor(self) -> float:
        done = (self._step + 0.5) / self.schedule.steps
        share = min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        return share if self.schedule.anneal else 1

    def _resume(self, parts: Sequence[nn.Module | Optimizer]) -> int:
        if not self.checkpoint.exists():
            return 0
        saved = torch.load(self.checkpoint, "cpu", weights_only=True)
        if saved["fingerprint"] != self.fingerprint:
            return 0
        for part, state in zip(parts, saved["parts"], strict=True):
            part.load_state_dict(state)
        self.run.log(f"{self.name}: resuming after step {saved['done']}")
        return int(saved["done"])

    def _save(self, parts: Sequence[nn.Module | Optimizer]) -> None:
        content, states = io.BytesIO(), [part.state_dict() for part in parts]
        torch.save(
            {"fingerprint": self.fingerprint, "done": self._step + 1, "parts": states}, content
        )
        write_atomically(self.checkpoint, content.getvalue())

    def _write_sheet(self, rows: Sequence[Tensor]) -> None:
        strips = [torch.cat(list(row[:SHEET_FACES].expand(-1, 3, -1, -1)), 2) for row in rows]
        sheet = store.encode(torch.cat(strips, 1).detach().float().cpu().numpy(), ".png")
        folder = self.run.folder / "samples"
        folder.mkdir(exist_ok=True)
        write_atomically(folder / f"{self.name}-{self._step + 1:06}.png", sheet)

    def steps(
        self, *parts: nn.Module | Optimizer, sheet: Callable[[], Sequence[Tensor]] | None = None
    ) -> Iterator[int]:
        """Yields the steps. `parts` are checkpointed, and `sheet` gives rows of sample images."""
        first, total, saved_at = self._resume(parts), self.schedule.steps, time.monotonic()
        groups = [g for part in parts if isinstance(part, Optimizer) for g in part.param_groups]
        rates = [group.setdefault("peak", group["lr"]) for group in groups]
        quiet = not self.run.is_main
        progress = tqdm(
            range(first, total), self.name, total, initial=first, disable=quiet, mininterval=2
        )
        for step in progress:
            self._step = step
            self._seed(step, self.run.rank)
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate * self._rate_factor()
            yield step
            last = step + 1 == total
            should_save = self.run.is_main and (
                last or time.monotonic() - saved_at >= self.run.save_every
            )
            if should_save or step % REPORT_STEPS == 0:
                progress.set_postfix(self._checked_losses(), refresh=False)
            if should_save:
                if sheet:
                    with torch.no_grad():
                        self._write_sheet(sheet())
                if not last:
                    self._save(parts)
                saved_at = time.monotonic()

    def batch_indices(self, train_indices: Tensor, step: int) -> Tensor:
        """The batch for that step, drawn without replacement within each epoch."""
        run, size = self.run, self.schedule.batch
        epoch, start = divmod((step * run.world_size + run.rank) * size, len(train_indices))
        rng = torch.Generator().manual_seed(run.preset.seed + epoch)
        order = train_indices[torch.randperm(len(train_indices), generator=rng)]
        return order[(start + torch.arange(size)) % len(order)]

    def _checked_losses(self) -> dict[str, float]:
        losses = {name: float(value) for name, value in self._losses.items()}
        if not all(map(math.isfinite, losses.values())):
            raise TrainingError(f"{self.name} has diverged ({losses}): lower its rate")
        return losses

    def optimise(self, optimizer: Optimizer, **losses: Tensor) -> None:
        """One optimiser step on the sum of the losses, with gradients averaged over processes."""
        optimizer.zero_grad()
        weights: list[Any] = [w for group in optimizer.param_groups for w in group["params"]]
        torch.autograd.backward(torch.stack(list(losses.values())).sum(), inputs=weights)
        if self.run.world_size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.run.world_size
            distributed.all_reduce(flat)
            for gradient, mean in zip(
                gradients, flat.split([g.numel() for g in gradients]), strict=True
            ):
                gradient.copy_(mean.view(gradient.shape))
        nn.utils.clip_grad_norm_(weights, 5)
        optimizer.step()
        self.track(**losses)

    def track(self, **values: Tensor) -> None:
        """Shows running means beside the progress bar."""
        for name, value in values.items():
            now = value.detach().float()
            self._losses[name] = torch.lerp(self._losses.get(name, now), now, 1 / REPORT_STEPS)
