// The list of a photo's faces, and their marks on the picture.

import { byId, element, sentence } from "../common/page.js";

function verdict(face, off) {
  if (face.skipped) return `Skipped: ${face.skipped}`;
  if (off) return "Switched off";
  return face.reduced ? `Retouched less: ${face.reduced}` : "Retouched";
}

function markOf(face, { width, height }) {
  const [left, top, right, bottom] = face.box;
  const mark = element("div", { className: "mark" }, element("span"));
  const shares = { left: left / width, top: top / height, width: (right - left) / width, height: (bottom - top) / height };
  for (const [name, share] of Object.entries(shares)) mark.style[name] = `${100 * share}%`;
  return mark;
}

export function listFaces(photo, { onSwitch, onLook }) {
  const faces = photo?.found?.faces;
  byId("faceless").hidden = faces?.length !== 0;
  byId("faces").replaceChildren();
  byId("marks").replaceChildren();
  for (const face of faces ?? []) {
    // The same numbers as `fagans enhance --faces` takes.
    const name = `Face ${face.index}`;
    const mark = markOf(face, photo.found);
    const note = element("small", { className: face.skipped || face.reduced ? "reason" : "" });
    const checked = !face.skipped && !photo.off.has(face.index);
    const toggle = element("input", { type: "checkbox", role: "switch", checked, disabled: Boolean(face.skipped) });
    const look = element(
      "button",
      { title: `See ${name.toLowerCase()} at 100%`, onclick: () => onLook(face) },
      element("img", { src: face.thumbnail, alt: "" }),
    );
    const item = element("li", {}, look, element("label", { className: "row" }, element("span", {}, name, note), toggle));

    const describe = () => {
      note.textContent = verdict(face, !toggle.checked);
      mark.firstChild.textContent = toggle.checked ? name : sentence(face.skipped ?? "off");
      for (const each of [item, mark]) each.classList.toggle("left-out", !toggle.checked);
    };
    toggle.onchange = () => {
      photo.off[toggle.checked ? "delete" : "add"](face.index);
      describe();
      onSwitch();
    };
    for (const type of ["pointerenter", "pointerleave", "focusin", "focusout"]) {
      item.addEventListener(type, () => {
        const pointed = type === "pointerenter" || item.matches(":has(:focus-visible)");
        mark.classList.toggle("pointed", pointed && type !== "focusout");
      });
    }
    describe();
    byId("faces").append(item);
    byId("marks").append(mark);
  }
}
