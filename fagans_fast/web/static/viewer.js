// The before/after viewer with its divider, fitted to the window or at 100%.

import { byId } from "../common/page.js";
import { decodeImage } from "../common/requests.js";

const MAX_ENLARGEMENT = 2;
const MAX_SIDE = 8192;
const PAN_STEP = 80;
// At 100%, the fitted picture shows only while panning, so its update is delayed.
const BACKDROP_DELAY_MS = 400;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

/** Positions `target` on a box that is given in device pixels. */
function place(target, { left, top, width, height }) {
  for (const [name, value] of Object.entries({ left, top, width, height })) {
    target.style[name] = `${value / devicePixelRatio}px`;
  }
}

export class Viewer {
  #stage = byId("stage");
  #frame = byId("frame");
  #divider = byId("divider");
  #layers = ["before", "after"].flatMap((side) =>
    ["whole", "part"].map((kind) => ({ side, kind, canvas: byId(side).querySelector(`.${kind}`), shown: null })),
  );
  #photo = null;
  #options = {};
  #mesh = false;
  #centre = { x: 0, y: 0 };
  #split = 50;
  #fittedSide = 0;
  #scale = 1;
  /** The visible region, in pixels of the scaled photo. */
  #viewport = null;
  #fetching = false;
  #timer = 0;
  #onZoom;
  #onError;
  zoomed = false;

  constructor({ onZoom, onError }) {
    this.#onZoom = onZoom;
    this.#onError = onError;
    new ResizeObserver(() => this.#layOut()).observe(this.#stage);
    this.#frame.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#frame.addEventListener("dblclick", (event) => this.zoom(!this.zoomed, this.#pointAt(event)));
    this.#frame.addEventListener("keydown", (event) => this.#onKey(event));
    this.#frame.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
    this.#moveDivider(50);
  }

  /** `photo` is null while there is nothing to show. */
  show(photo, options, mesh) {
    if (photo !== this.#photo) {
      this.#frame.hidden = true;
      for (const layer of this.#layers) {
        layer.shown = null;
        layer.canvas.getContext("bitmaprenderer").transferFromImageBitmap(null);
      }
      if (photo) this.#centre = Viewer.largestFaceCentre(photo.found);
    }
    this.#photo = photo;
    this.#options = options;
    this.#mesh = mesh;
    this.#layOut();
  }

  static centreOf([left, top, right, bottom]) {
    return { x: (left + right) / 2, y: (top + bottom) / 2 };
  }

  static largestFaceCentre({ faces, width, height }) {
    const largest = faces.toSorted((a, b) => b.size - a.size)[0];
    return Viewer.centreOf(largest?.box ?? [0, 0, width, height]);
  }

  zoom(zoomed, centre = this.#centre) {
    this.zoomed = zoomed;
    this.#centre = centre;
    this.#frame.classList.toggle("zoomed", zoomed);
    this.#onZoom(zoomed);
    this.#layOut();
  }

  #layOut() {
    const stage = this.#stage.getBoundingClientRect();
    const [stageWidth, stageHeight] = [stage.width, stage.height].map((side) =>
      Math.min(Math.floor(side * devicePixelRatio), MAX_SIDE),
    );
    if (!this.#photo || !stageWidth || !stageHeight) return;
    const { width, height } = this.#photo.found;
    const fit = Math.min(stageWidth / width, stageHeight / height, MAX_ENLARGEMENT * devicePixelRatio);
    this.#fittedSide = Math.round(Math.max(width, height) * Math.min(fit, 1));
    this.#scale = this.zoomed ? 1 : fit;
    const sheet = { width: Math.round(width * this.#scale), height: Math.round(height * this.#scale) };
    const visible = { width: clamp(sheet.width, 1, stageWidth), height: clamp(sheet.height, 1, stageHeight) };
    const left = Math.round(clamp(this.#centre.x * this.#scale - visible.width / 2, 0, sheet.width - visible.width));
    const top = Math.round(clamp(this.#centre.y * this.#scale - visible.height / 2, 0, sheet.height - visible.height));
    this.#viewport = { left, top, ...visible };
    place(this.#frame, { left: (stageWidth - visible.width) >> 1, top: (stageHeight - visible.height) >> 1, ...visible });
    for (const each of this.#frame.querySelectorAll(".sheet")) place(each, { left: -left, top: -top, ...sheet });
    this.#refresh();
  }

  #queryFor({ side, kind }) {
    const options = side === "after" ? this.#options : { faces: "" }; // "Before" retouches no face.
    return { ...(kind === "part" ? this.#viewport : { side: this.#fittedSide }), ...options, mesh: this.#mesh };
  }

  #stale(kind) {
    if (!this.#photo) return [];
    return this.#layers.filter((layer) => layer.kind === kind && layer.shown !== JSON.stringify(this.#queryFor(layer)));
  }

  /** Keeps one set of requests in flight. The next set uses the settings current by then. */
  async #refresh(backdrop = false) {
    const staleVisible = () => this.#stale(this.zoomed ? "part" : "whole");
    clearTimeout(this.#timer);
    if (staleVisible().length) this.#stage.ariaBusy = "true";
    if (this.#fetching) return;
    this.#fetching = true;
    try {
      if (backdrop) await this.#draw(this.#stale("whole"));
      while (staleVisible().length) await this.#draw(staleVisible());
      if (this.#stale("whole").length) this.#timer = setTimeout(() => this.#refresh(true), BACKDROP_DELAY_MS);
    } catch (error) {
      this.#onError(error);
    } finally {
      this.#fetching = false;
      this.#stage.ariaBusy = "false";
    }
  }

  async #draw(layers) {
    const photo = this.#photo;
    const queries = layers.map((layer) => this.#queryFor(layer));
    const fetched = layers.map(({ kind }, i) => photo.get(kind, queries[i]).then(decodeImage));
    const bitmaps = await Promise.all(fetched).catch((error) => {
      if (photo === this.#photo) throw error;
    });
    if (!bitmaps || photo !== this.#photo) return;
    layers.forEach((layer, i) => {
      for (const side of ["width", "height"]) {
        if (layer.canvas[side] !== bitmaps[i][side]) layer.canvas[side] = bitmaps[i][side];
      }
      layer.canvas.getContext("bitmaprenderer").transferFromImageBitmap(bitmaps[i]);
      layer.shown = JSON.stringify(queries[i]);
      if (layer.kind === "part") place(layer.canvas, queries[i]);
    });
    this.#frame.hidden = false;
  }

  #pointAt({ clientX, clientY }) {
    const { left, top } = this.#frame.getBoundingClientRect();
    return {
      x: (this.#viewport.left + (clientX - left) * devicePixelRatio) / this.#scale,
      y: (this.#viewport.top + (clientY - top) * devicePixelRatio) / this.#scale,
    };
  }

  #moveDivider(percent) {
    this.#split = clamp(percent, 0, 100);
    this.#frame.style.setProperty("--split", `${this.#split}%`);
    this.#divider.ariaValueNow = Math.round(this.#split);
  }

  #pan(x, y, { left, top, width, height } = this.#viewport) {
    this.#centre = { x: left + width / 2 + x * devicePixelRatio, y: top + height / 2 + y * devicePixelRatio };
    this.#layOut();
  }

  #drag(start) {
    if (start.button !== 0) return;
    const pans = this.zoomed && !this.#divider.contains(start.target);
    const [from, frame] = [this.#viewport, this.#frame.getBoundingClientRect()];
    const dragging = new AbortController();
    const move = ({ clientX, clientY }) =>
      pans
        ? this.#pan(start.clientX - clientX, start.clientY - clientY, from)
        : this.#moveDivider((100 * (clientX - frame.left)) / frame.width);
    this.#frame.setPointerCapture(start.pointerId);
    this.#frame.addEventListener("pointermove", move, { signal: dragging.signal });
    for (const end of ["pointerup", "pointercancel"]) {
      this.#frame.addEventListener(end, () => dragging.abort(), { signal: dragging.signal });
    }
  }

  #scroll(event) {
    if (!this.zoomed || event.ctrlKey) return;
    event.preventDefault();
    this.#pan(event.deltaX, event.deltaY);
  }

  #onKey(event) {
    if (event.altKey || event.metaKey) return;
    const [x, y] = ARROWS[event.key] ?? [0, 0];
    if (event.target === this.#divider) {
      const step = { Home: -100, End: 100 }[event.key] ?? 5 * (x - y);
      if (!step) return;
      this.#moveDivider(this.#split + step);
    } else if (this.zoomed && (x || y)) this.#pan(x * PAN_STEP, y * PAN_STEP);
    else return;
    event.preventDefault();
  }
}
