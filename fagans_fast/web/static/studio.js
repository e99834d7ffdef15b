// The Studio's entry point: the list of open photos, their shared settings, and the controls.

import { byId, element, sentence } from "../common/page.js";
import { request } from "../common/requests.js";
import { SLIDERS, STRIP_METADATA } from "../studio/options.js";
import { saveAll, savePhoto, savePreset } from "./downloads.js";
import { listFaces } from "./faces.js";
import { showMessage } from "./messages.js";
import { Photo } from "./photo.js";
import { Viewer } from "./viewer.js";

// The options have no upper limit, but their effect levels off.
const MAX_PERCENT = 200;

/** Each photo, with its button in the strip. */
const photos = new Map();
let current = null;
let uploads = Promise.resolve();
let saving = false;

const showError = (error) => showMessage(`${sentence(error.message)}.`, { isError: true });
const about = request("api/about").then((response) => response.json());
const viewer = new Viewer({
  onError: showError,
  onZoom(zoomed) {
    byId("fit").ariaPressed = !zoomed;
    byId("actual").ariaPressed = zoomed;
  },
});

const sliderValues = () => Object.fromEntries(SLIDERS.map(({ name }) => [name, byId(name).value / 100]));
const settings = () => ({ ...sliderValues(), [STRIP_METADATA.name]: !byId("metadata").checked });
const loadedPhotos = () => [...photos.keys()].filter((photo) => photo.found);

function render() {
  const photo = current?.found ? current : null;
  viewer.show(photo, photo?.options(sliderValues()), byId("mesh").ariaPressed === "true");
}

function enableButtons() {
  const waiting = [...photos.keys()].some((photo) => !photo.found && !photo.error);
  byId("download").disabled = !current?.found;
  byId("download-all").disabled = waiting || !loadedPhotos().length;
}

function select(photo) {
  current = photo;
  document.body.classList.toggle("empty", !photo);
  for (const [each, button] of photos) button.ariaCurrent = each === photo;
  photos.get(photo)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  byId("name").textContent = photo?.file.name ?? "";
  byId("pixels").textContent = photo?.found ? `${photo.found.width} × ${photo.found.height}` : "";
  byId("placeholder").textContent = photo?.found ? "" : photo?.error ? `${sentence(photo.error)}.` : "Finding faces…";
  byId("placeholder").className = photo?.error ? "error" : "muted";
  listFaces(photo, { onSwitch: render, onZoomTo: (face) => viewer.zoom(true, Viewer.centreOf(face.box)) });
  enableButtons();
  render();
}

function neighbour(step) {
  const all = [...photos.keys()];
  return all[all.indexOf(current) + step];
}

async function open(photo, button) {
  if (photo.closed) return;
  try {
    const limit = (await about).max_upload;
    if (photo.file.size > limit) throw new Error(`it is larger than this server's limit of ${limit / 1e6} MB`);
    await photo.send();
    button.replaceChildren(element("img", { src: photo.found.thumbnail, alt: "" }));
  } catch (error) {
    photo.error = error.message;
    Object.assign(button, { className: "error", textContent: "!" });
    if (photo !== current) showMessage(`${photo.file.name}: ${error.message}.`, { isError: true });
  }
  if (photo === current) select(photo);
  enableButtons();
}

function add(files) {
  const added = [...files].map((file) => new Photo(file));
  for (const photo of added) {
    const { name } = photo.file;
    const button = element("button", { title: name, ariaLabel: name, onclick: () => select(photo) }, "…");
    photos.set(photo, button);
    byId("strip").append(button);
    uploads = uploads.then(() => open(photo, button));
  }
  if (added.length) select(added[0]);
}

function closeCurrent() {
  const next = neighbour(1) ?? neighbour(-1) ?? null;
  current.close();
  photos.get(current).remove();
  photos.delete(current);
  select(next);
  if (!next) byId("choose").focus();
}

async function runSave(work, done) {
  if (saving) return;
  saving = true;
  const notice = showMessage("Saving…", { persistent: true });
  try {
    const notes = await work();
    showMessage(done);
    if (notes.length) showMessage(`${sentence(notes.join("; "))}.`, { isError: true });
  } catch (error) {
    showError(error);
  }
  notice.remove();
  saving = false;
}

function makeSlider({ name, label, help, minimum, default: initial }) {
  const input = element("input", { id: name, type: "range", min: 100 * minimum, max: MAX_PERCENT, value: 100 * initial });
  input.ariaDescription = help;
  const amount = element("span", { ariaHidden: true });
  const update = () => {
    amount.textContent = input.ariaValueText = `${input.value}%`;
    input.style.setProperty("--filled", `${(100 * (input.value - input.min)) / (input.max - input.min)}%`);
  };
  input.oninput = () => {
    update();
    render();
  };
  update();
  return element("div", { className: "slider", title: sentence(help) }, element("label", { htmlFor: name }, label), amount, input);
}

const resetSliders = () => byId("sliders").replaceChildren(...SLIDERS.map(makeSlider));

const CLICKS = {
  add: () => byId("files").click(),
  choose: () => byId("files").click(),
  remove: closeCurrent,
  fit: () => viewer.zoom(false),
  actual: () => viewer.zoom(true),
  mesh() {
    byId("mesh").ariaPressed = byId("mesh").ariaPressed !== "true";
    render();
  },
  reset() {
    resetSliders();
    render();
  },
  preset: () => runSave(() => savePreset(settings()), "Saved the preset."),
  download: () => runSave(() => savePhoto(current, settings()), `Saved ${current.downloadName} at full size.`),
  "download-all"() {
    const all = loadedPhotos();
    const done = `Saved ${all.length} of ${photos.size} at full size.`;
    runSave(async () => saveAll(all, settings(), (await about).memory), done);
  },
};
const KEYS = {
  z: () => viewer.zoom(!viewer.zoomed),
  m: CLICKS.mesh,
  "[": () => select(neighbour(-1) ?? current),
  "]": () => select(neighbour(1) ?? current),
};

resetSliders();
byId("metadata").checked = !STRIP_METADATA.default;
byId("metadata").parentElement.title = `When off: ${STRIP_METADATA.help}`;
for (const [id, action] of Object.entries(CLICKS)) byId(id).onclick = action;
byId("files").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
addEventListener("keydown", (event) => {
  // AltGr, which some keyboards need for brackets, reads as Ctrl and Alt.
  const modified = event.metaKey || (event.ctrlKey && !event.altKey);
  if (current && !modified) KEYS[event.key.toLowerCase()]?.();
});
addEventListener("paste", (event) => add(event.clipboardData.files));
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("dragstart", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  add(event.dataTransfer.files);
});
addEventListener("pagehide", () => photos.forEach((_, photo) => photo.release()));
about.then(({ model, terms }) => (byId("terms").textContent = `Model: ${model}. ${terms}`), showError);
