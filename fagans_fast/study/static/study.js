// The rater's page. For each trial it gets only a number and one image that holds both pictures.

import { byId, sentence } from "../common/page.js";
import { request, decodeImage, post } from "../common/requests.js";

const SIDES = ["left", "right"];
const KEYS = { ArrowLeft: "left", ArrowUp: "left", ArrowRight: "right", ArrowDown: "right" };
const GAP = 12;
const MAX_ENLARGEMENT = 2;
// A blank between pairs makes the change visible.
const BLANK_MS = 300;
// Nobody can compare two pictures this fast, so an earlier press was meant for the previous pair.
const MIN_VIEW_MS = 400;

const canvases = SIDES.map((side) => byId(side).firstChild);
let rater = null;
let total = 0;
/** The pair on the screen, until it is answered. */
let trial = null;
/** When the current button or key press began. The click event fires only on release. */
let pressed = null;
let readyTimer = null;

function raterId() {
  const given = new URLSearchParams(location.search).get("rater");
  if (given) return given;
  const random = crypto.getRandomValues(new Uint8Array(8));
  // The letter keeps a spreadsheet from reading the ID as a number.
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
  const beside = Math.min((clientWidth - GAP) / 2 / width, clientHeight / height, MAX_ENLARGEMENT);
  const stacked = Math.min(clientWidth / width, (clientHeight - GAP) / 2 / height, MAX_ENLARGEMENT);
  const stack = clientHeight > clientWidth && stacked > 1.2 * beside;
  const scale = stack ? stacked : beside;
  byId("pair").classList.toggle("stacked", stack);
  for (const { style } of canvases) {
    style.width = `${Math.floor(width * scale)}px`;
    style.height = `${Math.floor(height * scale)}px`;
  }
}

function finish(answered) {
  byId("summary").textContent = answered
    ? `Your ${answered === 1 ? "answer is" : `${answered} answers are`} saved. You can close this page.`
    : "This study needs no more answers at present.";
  byId("rater").textContent = rater;
  show("end");
  byId("end").firstElementChild.focus();
}

async function showTrial({ number, answered }) {
  if (number === null) return finish(answered);
  const blank = new Promise((resolve) => setTimeout(resolve, BLANK_MS));
  const both = await decodeImage(await request(`pair?${new URLSearchParams({ rater, number })}`));
  await blank;
  const [width, height] = [both.width / 2, both.height];
  canvases.forEach((canvas, half) => {
    Object.assign(canvas, { width, height }).getContext("2d").drawImage(both, -half * width, 0);
  });
  show("trial");
  layOut();
  byId("pair").classList.remove("waiting");
  trial = { number, answered, seen: 0, since: null };
  restartTimer();
}

function setReady(ready) {
  for (const side of SIDES) byId(side).ariaDisabled = !ready;
  if (!ready) return;
  Object.assign(byId("progress"), { max: total, value: trial.answered });
  byId("position").textContent = `Pair ${trial.answered + 1} of ${total}`;
}

/** Times the pair from the first frame that shows it. Time in a hidden tab is not counted. */
function restartTimer() {
  if (!trial) return;
  const timed = trial;
  if (timed.since !== null) timed.seen += performance.now() - timed.since;
  timed.since = null;
  clearTimeout(readyTimer);
  setReady(false);
  requestAnimationFrame(() => {
    if (document.hidden || timed.since !== null) return;
    timed.since = performance.now();
    readyTimer = setTimeout(setReady, MIN_VIEW_MS + 1, true);
  });
}

/** Offers a retry if `work` fails. That is safe, since the server ignores repeated answers. */
async function withRetry(work) {
  try {
    await work();
  } catch (error) {
    byId("cause").textContent = `${sentence(error.message)}.`;
    byId("retry").onclick = () => {
      show(null);
      withRetry(work);
    };
    show("failure");
    byId("retry").focus();
  }
}

const advance = (path, body) => withRetry(async () => showTrial(await (await post(path, { rater, ...body })).json()));

function choose(choice, pressedAt) {
  if (!trial || trial.since === null || pressedAt - trial.since < MIN_VIEW_MS) return;
  const { number, seen, since } = trial;
  trial = null;
  clearTimeout(readyTimer);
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
document.addEventListener("visibilitychange", restartTimer);
new ResizeObserver(layOut).observe(byId("pair"));
byId("start").onclick = () => {
  show(null);
  advance("next");
};

withRetry(async () => {
  rater = raterId();
  const { question, pairs, answered } = await (await request(`welcome?${new URLSearchParams({ rater })}`)).json();
  total = byId("count").textContent = pairs;
  for (const each of document.querySelectorAll(".question")) each.textContent = question;
  if (answered) return advance("next");
  show("welcome");
  byId("start").focus();
});
