"""A training run, from its start or its last checkpoint to its end."""

from __future__ import annotations

import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from tokenmill import Error
from tokenmill._recipe import flag_of
from tokenmill._train import devices, run_folder
from tokenmill._train.display import Display
from tokenmill._train.evaluation.figures import figures_of
from tokenmill._train.evaluation.scorers import OwnModel
from tokenmill._train.evaluation.scoring import Exam
from tokenmill._train.feed import Feed
from tokenmill._train.learner import Learner
from tokenmill._train.logbook import Logbook
from tokenmill._train.models import work
from tokenmill._train.models.head import IGNORED
from tokenmill._train.prepared import Prepared
from tokenmill._train.settings import CHECKPOINT_EVERY, Settings


def train(
    folders: Sequence[Prepared],
    out: Path,
    settings: Settings,
    display: Display,
    *,
    device: torch.device,
    weights: Mapping[str, float] | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Returns what results.json holds, and whether the run was `already_finished`."""
    with devices.repeatable(device):
        run = _Run(folders, weights or {}, settings, device, display)
        with run_folder.held(out) as folder:
            if overwrite:
                folder.clear()
            elif run_folder.is_run(out):
                run.resume(out)
            already_finished = run.finished
            if not already_finished:
                run.finish(folder, checkpoint_every)
            results = run.results()
            folder.save_results(results)
    return results | {"already_finished": already_finished}


class _Run:
    def __init__(
        self,
        folders: Sequence[Prepared],
        weights: Mapping[str, float],
        settings: Settings,
        device: torch.device,
        display: Display,
    ) -> None:
        self._settings, self._device, self._display = settings, device, display
        self._feed = Feed(folders, weights, settings, device)
        held_out = [folder for folder in folders if folder.domains("val")]
        self._exam = Exam(held_out if settings.val_tokens else [], "val", settings.val_tokens)
        self._memory_before = devices.reset_peak_memory(device)
        self._learner = Learner(settings, folders[0].tokenizer["vocab_size"], device)
        self._log = Logbook()
        self._description: dict[str, Any] = {
            "settings": asdict(settings),
            "tokenizer": folders[0].tokenizer,
            "data": [{"name": f.name, "fingerprint": f.fingerprint("train")} for f in folders],
            "weights": dict(weights),
            "shares": self._feed.shares,
            "planned_steps": self._feed.steps,
            "device": devices.describe(device),
        }

    @property
    def finished(self) -> bool:
        return any(epoch["steps"] == self._feed.steps for epoch in self._log.epochs[-1:])

    def resume(self, out: Path) -> None:
        checkpoint = run_folder.read_checkpoint(out)
        before, now = checkpoint["run"], self._description
        if change := _first_change(before, now):
            raise Error(
                f"{out}: it holds a run with {change}; repeat that to go on with it, name another "
                "folder, or pass --overwrite"
            )
        self._log = Logbook(**checkpoint["logbook"])
        if self.finished:
            if before["settings"]["val_tokens"] == self._settings.val_tokens:
                self._description = before
                return
            self._log.epochs.pop()  # To be scored again; the training stands.
            now["device"] = before["device"]
        self._learner.restore(checkpoint)
        self._feed.loader.load_state_dict(checkpoint["loader"])
        self._display.say(f"Going on from step {self._log.steps:,} of {self._feed.steps:,}")
        if before["device"] != now["device"]:
            self._display.warn(
                f"the run was on {before['device']} and is now on {now['device']}, so it will "
                "differ a little from one that never stopped"
            )

    def finish(self, folder: run_folder.RunFolder, checkpoint_every: int) -> None:
        for warning in self._feed.warnings:
            self._display.warn(warning)
        batches = self._feed.batches()
        while not self.finished:
            end = self._feed.end_of_epoch(len(self._log.epochs) + 1)
            while (steps := self._log.steps) < end:
                until = min(end, (steps // checkpoint_every + 1) * checkpoint_every)
                with _stop_requests() as stop:
                    while self._log.steps < until and not stop.is_set():
                        self._step(batches)
                    self._save(folder)
                if stop.is_set():
                    self._display.say(
                        f"Saved at step {self._log.steps:,}; the same command goes on"
                    )
                    raise KeyboardInterrupt
            self._end_epoch()  # If this is stopped, it is all that the next attempt repeats.
        self._save(folder)

    def _save(self, folder: run_folder.RunFolder) -> None:
        state = {"run": self._description, "logbook": asdict(self._log)}
        state["loader"] = self._feed.loader.state_dict()
        folder.save_checkpoint(state | self._learner.state())

    def _step(self, batches: Iterator[Any]) -> None:
        feed, log, start = self._feed, self._log, time.perf_counter()
        batch = next(batches)
        log.wait_seconds += time.perf_counter() - start
        with work.counting(self._learner.model) as counts:
            loss = self._learner.step(batch, log.steps, feed.steps)
        labels = int((batch[2] != IGNORED).sum())  # On a GPU, this also waits for the optimizer.
        log.seconds += time.perf_counter() - start
        log.add_step(loss, labels, feed.steps)
        log.work = dict(Counter(log.work) + counts)
        log.peak_bytes = max(
            log.peak_bytes, devices.peak_memory(self._device) - self._memory_before
        )
        done = log.steps * feed.step_tokens
        note = f"loss {loss:.3f}, {done / log.seconds:,.0f} tokens/s"
        self._display.progress("training", done, feed.steps * feed.step_tokens, note)

    def _end_epoch(self) -> None:
        held_out = None
        if self._exam.tokens:
            model = OwnModel("the model", self._learner.model, self._settings, self._device)
            held_out = figures_of(self._exam.score(model, model.context, None, self._display))
        self._log.add_epoch(held_out)
        epoch = self._log.epoch_figures(self._feed.step_tokens)[-1]
        self._display.say(
            f"Epoch {len(self._log.epochs)}: loss {epoch['loss']:.4f}"
            + (f", held out {held_out['loss']:.4f}" if held_out else "")
            + f", {epoch['seconds']:,.1f} s"
        )

    def results(self) -> dict[str, Any]:
        learner = self._learner
        return {
            "format_version": run_folder.FORMAT_VERSION,
            **self._description,
            "parameters": learner.parameters,
            "model_size_mb": learner.bytes / 1e6,
            **self._log.figures(self._feed.step_tokens, learner.parameters),
        }


def _first_change(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    for name, value in asdict(Settings(**before["settings"])).items():
        if value != now["settings"][name] and name != "val_tokens":
            if isinstance(value, bool):
                return flag_of(name if value else f"no_{name}")
            return f"no {flag_of(name)}" if value is None else f"{flag_of(name)} {value}"
    tokens = [
        [run["tokenizer"]["fingerprint"], *(folder["fingerprint"] for folder in run["data"])]
        for run in (before, now)
    ]
    if tokens[0] != tokens[1]:
        return f"other data ({', '.join(folder['name'] for folder in before['data'])}, as it was)"
    if before["shares"] != now["shares"] or bool(before["weights"]) != bool(now["weights"]):
        given = [f"--weight {name}={weight:g}" for name, weight in before["weights"].items()]
        return " ".join(given) or "no --weight"
    return None


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM waits for the step's end, where a checkpoint is whole. A second doesn't."""
    stop = threading.Event()

    def request(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                before[number] = signal.signal(number, request)
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
