"""The progress bar of `Network.fit`."""

from __future__ import annotations

from typing import NoReturn

from tqdm import tqdm

from settle._core import Progress


class ProgressBar:
    """Appears with the first update, which is when the length of the run is known."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None

    def show(self, progress: Progress) -> None:
        if self._bar is None:
            self._bar = tqdm(total=progress.updates, initial=progress.update, unit="update")
        self._bar.set_description(f"epoch {progress.epoch}/{progress.epochs}", refresh=False)
        state = {**progress.reports, "steps": progress.mean_steps, "unconverged": progress.unconverged}
        self._bar.set_postfix(state, refresh=False)
        self._bar.update(progress.update - self._bar.n)

    def finish(self, epochs: int, updates: int) -> None:
        if self._bar is not None:
            self._bar.set_description(f"epoch {epochs}/{epochs}", refresh=False)
            self._bar.update(updates - self._bar.n)
        self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
