// The rater's page. It knows no more than the rater: a number, and a picture with two halves.

import { byId, sentence } from "../common/page.js";
import { ask, picture, post } from "../common/requests.js";

const SIDES = ["left", "right"];
const KEYS = { ArrowLeft: "left", ArrowUp: "left", ArrowRight: "right", ArrowDown: "right" };
const GAP = 12;
const MOST_ENLARGEMENT = 2;
// In milliseconds. A blank between pairs shows that a new one has come.
const BLANK = 300;
// To see two pictures and choose takes longer, so a press before this was meant for the last pair.
const SHORTEST_LOOK = 400;

const canvases = SIDES.map((side) => byId(side).firstChild);
let rater = null;
let total = 0;
/** The pair on the screen, until it is answered. */
let trial = null;
/** When the button or key that is down was pressed. A click comes only as it is let go. */
let pressed = null;
let clock = null;

function identify() {
  const given = new URLSearchParams(location.search).get("rater");
  if (given) return given;
  const random = crypto.getRandomValues(new Uint8Array(8));
  // The letter keeps a spreadsheet from taking it for a number.
  localStorage.rater ??= `r${[...random].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
  return localStorage.rater;
}

function show(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
}

/** Side by side, or one above the other where that shows them much larger. */
function layOut() {
  const { width, height } = canvases[0];
  const { clientWidth, clientHeight } = byId("pair");
  const beside = Math.min((clientWidth - GAP) / 2 / width, clientHeight / height, MOST_ENLARGEMENT);
  const stacked = Math.min(clientWidth / width, (clientHeight - GAP) / 2 / height, MOST_ENLARGEMENT);
  const stack = clientHeight > clientWidth && stacked > 1.2 * beside;
  const scale = stack ? stacked : beside;
  byId("pair").classList.toggle("stacked", stack);
  for (const { style } of canvases) {
    style.width = `${Math.floor(width * scale)}px`;
    style.height = `${Math.floor(height * scale)}px`;
  }
}

function finish(answered) {
  byId("farewell").textContent = answered
    ? `Your ${answered === 1 ? "answer is" : `${answered} answers are`} saved. You can close this page.`
    : "This study needs no more answers at present.";
  byId("rater").textContent = rater;
  show("end");
  byId("end").firstElementChild.focus();
}

async function present({ number, answered }) {
  if (number === null) return finish(answered);
  const blank = new Promise((resolve) => setTimeout(resolve, BLANK));
  const both = await picture(await ask(`pair?${new URLSearchParams({ rater, number })}`));
  await blank;
  const [width, height] = [both.width / 2, both.height];
  canvases.forEach((canvas, half) => {
    Object.assign(canvas, { width, height }).getContext("2d").drawImage(both, -half * width, 0);
  });
  show("trial");
  layOut();
  byId("pair").classList.remove("waiting");
  trial = { number, answered, seen: 0, since: null };
  watch();
}

function setReady(ready) {
  for (const side of SIDES) byId(side).ariaDisabled = !ready;
  if (!ready) return;
  Object.assign(byId("progress"), { max: total, value: trial.answered });
  byId("position").textContent = `Pair ${trial.answered + 1} of ${total}`;
}

/** Times the pair from the frame that shows it, and anew whenever the page comes back into view. */
function watch() {
  if (!trial) return;
  const watched = trial;
  if (watched.since !== null) watched.seen += performance.now() - watched.since;
  watched.since = null;
  clearTimeout(clock);
  setReady(false);
  requestAnimationFrame(() => {
    if (document.hidden || watched.since !== null) return;
    watched.since = performance.now();
    clock = setTimeout(setReady, SHORTEST_LOOK + 1, true);
  });
}

/** If it fails, the rater can have it done again. The server takes each answer only once. */
async function attempt(work) {
  try {
    await work();
  } catch (error) {
    byId("cause").textContent = `${sentence(error.message)}.`;
    byId("retry").onclick = () => {
      show(null);
      attempt(work);
    };
    show("fault");
    byId("retry").focus();
  }
}

const advance = (path, body) => attempt(async () => present(await (await post(path, { rater, ...body })).json()));

function choose(choice, pressedAt) {
  if (!trial || trial.since === null || pressedAt - trial.since < SHORTEST_LOOK) return;
  const { number, seen, since } = trial;
  trial = null;
  clearTimeout(clock);
  setReady(false);
  byId("pair").classList.add("waiting");
  advance("answer", { number, choice, milliseconds: Math.round(seen + performance.now() - since) });
}

for (const side of SIDES) {
  byId(side).onclick = (event) => {
    choose(side, pressed ?? event.timeStamp); // A screen reader clicks without a press.
    pressed = null;
  };
  byId(side).onpointerdown = (event) => (pressed = event.timeStamp);
  byId(side).onkeydown = (event) => {
    if (!event.repeat && (event.key === " " || event.key === "Enter")) pressed = event.timeStamp;
  };
  // A click must not leave a focus ring on one side of the next pair.
  byId(side).onmousedown = (event) => event.preventDefault();
}
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const vertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  if (event.repeat || event.altKey || event.metaKey || (vertical && !byId("pair").matches(".stacked"))) return;
  if (event.key in KEYS) choose(KEYS[event.key], event.timeStamp);
});
document.addEventListener("visibilitychange", watch);
new ResizeObserver(layOut).observe(byId("pair"));
byId("start").onclick = () => {
  show(null);
  advance("next");
};

attempt(async () => {
  rater = identify();
  const { question, pairs, answered } = await (await ask(`welcome?${new URLSearchParams({ rater })}`)).json();
  total = byId("count").textContent = pairs;
  for (const each of document.querySelectorAll(".question")) each.textContent = question;
  if (answered) return advance("next");
  show("welcome");
  byId("start").focus();
});
