"""The server for raters. To keep the study blind, no response names a photo or a condition."""

import logging
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import FastAPI, HTTPException, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from fagans_fast.errors import FagansError
from fagans_fast.io.atomic import write_atomically
from fagans_fast.study import store
from fagans_fast.study.pair_assignment import PairAssigner
from fagans_fast.study.store import Study
from fagans_fast.web.access import Access, new_token
from fagans_fast.web.hosting import create_base_app
from fagans_fast.web.limits import Limits

LIMITS = Limits(upload=4000, queue=512)


class RaterRequest(BaseModel):
    rater: str = Field(pattern=r"^[^\W_][\w.@+-]*$", max_length=100)


class TrialRequest(RaterRequest):
    number: int


class AnswerRequest(TrialRequest):
    choice: Literal["left", "right"]
    milliseconds: int = Field(ge=0, lt=2**53)


class Progress(BaseModel):
    number: int | None
    """The number of the next trial, or None when there are no more."""
    answered: int


def persistent_token(study: Study) -> str:
    """The token is stored with the study, so that the raters' link survives a restart."""
    path = study.folder / store.TOKEN
    if not path.exists():
        write_atomically(path, new_token().encode(), 0o600)
    return path.read_text(encoding="utf-8").strip()


def create_app(study: Study, access: Access) -> FastAPI:
    for pair in range(len(study.pairs)):
        for a_on_left in (True, False):
            if not (path := store.picture_path(study.folder, pair, a_on_left)).is_file():
                raise FagansError(f"{path} is missing: serve the whole folder that create made")
    static = Path(__file__).with_name("static")
    pages = {"/": HTMLResponse((static / "study.html").read_bytes())}
    app = create_base_app(access, LIMITS, pages, {"/static/": static}, openapi_url=None)
    rng = random.SystemRandom()

    @contextmanager
    def assigner_for(request: RaterRequest) -> Iterator[PairAssigner]:
        try:
            with study.transaction() as db:
                yield PairAssigner(db, study.design, request.rater, time.time(), rng)
        except FagansError as error:
            logging.getLogger(__name__).error("fagans: %s", error)
            raise HTTPException(500, "the study cannot store answers just now") from None

    def progress(assigner: PairAssigner) -> Progress:
        trial = assigner.next_trial()
        return Progress(number=trial.number if trial else None, answered=assigner.answered())

    @app.get("/welcome")
    def welcome(request: Annotated[RaterRequest, Query()]) -> dict[str, str | int]:
        """Assigns no pair, so that a link preview does not use up quota."""
        with assigner_for(request) as assigner:
            answered = assigner.answered()
        design = study.design
        return {"question": design.question, "pairs": design.pairs_per_rater, "answered": answered}

    @app.post("/next")
    def next_trial(request: RaterRequest) -> Progress:
        with assigner_for(request) as assigner:
            return progress(assigner)

    @app.post("/answer")
    def answer(request: AnswerRequest) -> Progress:
        with assigner_for(request) as assigner:
            assigner.record(request.number, request.choice, request.milliseconds)
            return progress(assigner)

    @app.get("/pair")
    def picture(query: Annotated[TrialRequest, Query()]) -> Response:
        with assigner_for(query) as assigner:
            trial = assigner.open_trial()
        if trial is None or trial.number != query.number:
            raise HTTPException(409, "this pair is no longer the one to answer")
        # A FileResponse would add Last-Modified and ETag, which could identify the pair.
        data = store.picture_path(study.folder, trial.pair, trial.a_on_left).read_bytes()
        return Response(data, media_type="image/jpeg")

    return app
