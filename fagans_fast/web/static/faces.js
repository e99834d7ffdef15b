// Builds the list of a photo's faces, and their boxes on the picture.

import { byId, element, sentence } from "../common/page.js";

function statusText(face, off) {
  if (face.skipped) return `Skipped: ${face.skipped}`;
  if (off) return "Switched off";
  return face.reduced ? `Retouched less: ${face.reduced}` : "Retouched";
}

function createBox(face, { width, height }) {
  const [left, top, right, bottom] = face.box;
  const box = element("div", { className: "face-box" }, element("span"));
  const fractions = { left: left / width, top: top / height, width: (right - left) / width, height: (bottom - top) / height };
  for (const [name, fraction] of Object.entries(fractions)) box.style[name] = `${100 * fraction}%`;
  return box;
}

export function listFaces(photo, { onSwitch, onZoomTo }) {
  const faces = photo?.found?.faces;
  byId("no-faces").hidden = faces?.length !== 0;
  byId("faces").replaceChildren();
  byId("boxes").replaceChildren();
  for (const face of faces ?? []) {
    // The same numbers as `fagans enhance --faces` takes.
    const name = `Face ${face.index}`;
    const box = createBox(face, photo.found);
    const note = element("small", { className: face.skipped || face.reduced ? "reason" : "" });
    const checked = !face.skipped && !photo.off.has(face.index);
    const toggle = element("input", { type: "checkbox", role: "switch", checked, disabled: Boolean(face.skipped) });
    const zoomButton = element(
      "button",
      { title: `See ${name.toLowerCase()} at 100%`, onclick: () => onZoomTo(face) },
      element("img", { src: face.thumbnail, alt: "" }),
    );
    const item = element("li", {}, zoomButton, element("label", { className: "row" }, element("span", {}, name, note), toggle));

    const update = () => {
      note.textContent = statusText(face, !toggle.checked);
      box.firstChild.textContent = toggle.checked ? name : sentence(face.skipped ?? "off");
      for (const each of [item, box]) each.classList.toggle("left-out", !toggle.checked);
    };
    toggle.onchange = () => {
      photo.off[toggle.checked ? "delete" : "add"](face.index);
      update();
      onSwitch();
    };
    for (const type of ["pointerenter", "pointerleave", "focusin", "focusout"]) {
      item.addEventListener(type, () => {
        const highlighted = type === "pointerenter" || item.matches(":has(:focus-visible)");
        box.classList.toggle("highlighted", highlighted && type !== "focusout");
      });
    }
    update();
    byId("faces").append(item);
    byId("boxes").append(box);
  }
}
