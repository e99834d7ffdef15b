"""The raters' server. Nothing that it sends names a photo, a pair or a condition."""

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
from fagans_fast.study.pair_assignment import Dealer
from fagans_fast.study.store import Study
from fagans_fast.web.access import Access, new_token
from fagans_fast.web.guard import Limits
from fagans_fast.web.hosting import guarded_app

LIMITS = Limits(upload=4000, queue=512)


class Visit(BaseModel):
    rater: str = Field(pattern=r"^[^\W_][\w.@+-]*$", max_length=100)


class Look(Visit):
    number: int


class Choice(Look):
    choice: Literal["left", "right"]
    milliseconds: int = Field(ge=0, lt=2**53)


class Progress(BaseModel):
    number: int | None
    """Of the trial to show. None at the end."""
    answered: int


def lasting_token(study: Study) -> str:
    """The link that raters were given must outlive a restart."""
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
    app = guarded_app(access, LIMITS, pages, {"/static/": static}, openapi_url=None)
    chance = random.SystemRandom()

    @contextmanager
    def dealing(visit: Visit) -> Iterator[Dealer]:
        try:
            with study.transaction() as db:
                yield Dealer(db, study.design, visit.rater, time.time(), chance)
        except FagansError as error:
            logging.getLogger(__name__).error("fagans: %s", error)
            raise HTTPException(500, "the study cannot store answers just now") from None

    def progress(dealer: Dealer) -> Progress:
        trial = dealer.next_trial()
        return Progress(number=trial.number if trial else None, answered=dealer.answered())

    @app.get("/welcome")
    def welcome(visit: Annotated[Visit, Query()]) -> dict[str, str | int]:
        """It deals nothing, so a link's preview takes no place in the quota."""
        with dealing(visit) as dealer:
            answered = dealer.answered()
        design = study.design
        return {"question": design.question, "pairs": design.pairs_per_rater, "answered": answered}

    @app.post("/next")
    def next_trial(visit: Visit) -> Progress:
        with dealing(visit) as dealer:
            return progress(dealer)

    @app.post("/answer")
    def answer(choice: Choice) -> Progress:
        with dealing(choice) as dealer:
            dealer.record(choice.number, choice.choice, choice.milliseconds)
            return progress(dealer)

    @app.get("/pair")
    def picture(look: Annotated[Look, Query()]) -> Response:
        with dealing(look) as dealer:
            trial = dealer.open_trial()
        if trial is None or trial.number != look.number:
            raise HTTPException(409, "this pair is no longer the one to answer")
        # Not as a file, which would add its date and a tag of its own.
        data = store.picture_path(study.folder, trial.pair, trial.a_on_left).read_bytes()
        return Response(data, media_type="image/jpeg")

    return app
