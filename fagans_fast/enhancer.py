"""The reusable retoucher."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from fagans_fast.backends.base import Session
from fagans_fast.backends.selection import open_backend
from fagans_fast.base.checks import check_choice
from fagans_fast.base.parallel import thread_count
from fagans_fast.faces.finder import FoundFace
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.models.bundle import Bundle, ModelName, model_folder
from fagans_fast.options import EngineOptions, resolve
from fagans_fast.pipeline import Pipeline
from fagans_fast.retouch.edit import FacePlan
from fagans_fast.retouch.planner import Planner
from fagans_fast.retouch.policy import Selection

if TYPE_CHECKING:
    from fagans_fast.stream import Stream, StreamOptions


class Enhancer(Pipeline):
    """Holds a model's networks. One object serves any number of threads.

    `method`, `model` and `device` are as in `fagans_fast.enhance`. `threads` is the most that one
    call uses; the default is every core that the process may use.
    """

    def __init__(
        self,
        method: str | None = None,
        model: ModelName | None = None,
        threads: int | None = None,
        *,
        device: str = "auto",
    ) -> None:
        resolve({"method": method, "device": device, "threads": threads}, EngineOptions)
        bundle, threads = Bundle.open(model_folder(model)), thread_count(threads)
        method = method or bundle.methods[0]
        check_choice(f"with the model {bundle.name}, method", method, bundle.methods)
        self.planner = Planner(bundle, method, threads)
        self._asked_device = device
        backend = open_backend(device, bundle, self.planner, threads)
        super().__init__(bundle, method, threads, self.planner.finder, backend)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the model again, since networks cannot be pickled."""
        arguments = (self.method, self.model.folder.absolute(), self.threads)
        return partial(Enhancer, device=self._asked_device), arguments

    def plan_faces(
        self,
        session: Session,
        photos: Sequence[AnyPhoto],
        found: Sequence[Sequence[FoundFace]],
        selection: Selection,
    ) -> list[list[FacePlan]]:
        return self.planner(session, photos, found, selection)

    def stream(self, **options: "Unpack[StreamOptions]") -> "Stream":
        """For the frames of one video, in order. See `Stream` for the options."""
        from fagans_fast.stream import Stream  # Photos start sooner without it.

        return Stream(self, **options)
