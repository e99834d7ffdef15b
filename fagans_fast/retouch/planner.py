"""Takes a photo's faces through the policy and the two branches, to an edit for each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fagans_fast.base.parallel import BackgroundTask
from fagans_fast.faces.alignment import Template
from fagans_fast.faces.finder import FaceFinder, FoundFace
from fagans_fast.image.photo import AnyPhoto
from fagans_fast.models.bundle import Bundle
from fagans_fast.retouch import policy
from fagans_fast.retouch.appearance import (
    AlignedFace,
    AppearanceBranch,
    AppearanceResult,
    AppearanceRunner,
)
from fagans_fast.retouch.edit import Face, FacePlan, Warp, make_edit
from fagans_fast.retouch.geometry import MESH, GeometryBranch, WarpRequest
from fagans_fast.retouch.policy import Selection


class _Candidate(NamedTuple):
    """A face that gets an edit."""

    photo_index: int
    face: Face
    aligned: AlignedFace


class Planner:
    """Holds a retouching model's networks. Thread-safe."""

    def __init__(self, bundle: Bundle, method: str, threads: int) -> None:
        self.finder = FaceFinder(Template.of(bundle))
        self.one_pass = method == "fa-gans"
        self.geometry = GeometryBranch(bundle, method) if MESH in bundle.digests else None
        self.appearance = AppearanceBranch(bundle, threads, one_pass=self.one_pass)

    def __call__(
        self,
        runner: AppearanceRunner,
        photos: Sequence[AnyPhoto],
        found: Sequence[Sequence[FoundFace]],
        selection: Selection,
    ) -> list[list[FacePlan]]:
        """For each photo, a plan for each of the faces that were found in it."""
        plans, candidates, best = [], [], selection.best
        for photo_index, (photo, faces) in enumerate(zip(photos, found, strict=True)):
            selected = policy.select(faces, selection)
            plans.append([FacePlan(face) for face, _ in selected])
            for (face, share), each in zip(selected, faces, strict=True):
                if share > 0:
                    fine = policy.gets_fine_gain(face, len(faces), best=best)
                    aligned = AlignedFace(photo, each.alignment, fine, heal=best, share=share)
                    candidates.append(_Candidate(photo_index, face, aligned))

        for batch in runner.run_appearance(self.appearance, [c.aligned for c in candidates]):
            members = [candidates[index] for index in batch]
            edited = self._edits(members, [*batch.values()], is_cpu=runner.is_cpu)
            for member, plan in zip(members, edited, strict=True):
                plans[member.photo_index][member.face.index] = plan
        return plans

    def warp_request(
        self, face: Face, aligned: AlignedFace, result: AppearanceResult
    ) -> WarpRequest | None:
        """What the geometry branch needs, or None if the model gives no warp."""
        if self.geometry is None:
            return None
        # Only a one-pass network is waited for. Otherwise the GPU runs it beside the fit.
        log_ratios = result.log_ratios if self.one_pass else None
        if self.one_pass and log_ratios is None:  # An image-to-image model moves features itself.
            return None
        return WarpRequest(aligned.alignment, face.image_size, log_ratios)

    def _edits(
        self, members: Sequence[_Candidate], results: Sequence[AppearanceResult], *, is_cpu: bool
    ) -> list[FacePlan]:
        first = members[0].aligned
        threads = first.photo.threads
        # The fit takes one core for about as long as the gain does. The finer gain needs them all.
        aside = is_cpu and threads > 1 and self.geometry is not None and not first.fine
        gains = [BackgroundTask(partial(r.gain, threads - aside), submit=aside) for r in results]
        requests = [
            self.warp_request(face, aligned, result)
            for (_, face, aligned), result in zip(members, results, strict=True)
        ]
        warps, plans = self._warps(requests, threads), []
        for i, ((_, face, aligned), result) in enumerate(zip(members, results, strict=True)):
            gain, warp = gains[i].result(), None
            if requests[i]:
                share, reason = policy.shape_allowance(
                    face.pose, policy.clear_share(result.covered)
                )
                face = replace(face, reduced=reason) if reason and not face.reduced else face
                if share > 0:
                    warp = warps[i]
                    warp.mesh[...] *= share * aligned.share
            plans.append(FacePlan(face, make_edit(aligned.alignment.to_crop, warp, gain)))
        return plans

    def _warps(self, requests: Sequence[WarpRequest | None], threads: int) -> dict[int, Warp]:
        """By place in `requests`, for the faces whose pose allows one."""
        wanted = {
            index: request
            for index, request in enumerate(requests)
            if request and policy.shape_allowance(request.alignment.pose).share > 0
        }
        if not (self.geometry and wanted):
            return {}
        return dict(zip(wanted, self.geometry([*wanted.values()], threads), strict=True))
