// Downloads full-size files and presets. Each function returns the server's notes on what was not kept.

import { element } from "../common/page.js";
import { request, post } from "../common/requests.js";

const REVOKE_DELAY_MS = 60_000;

async function save(response, name) {
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_DELAY_MS);
  return JSON.parse(response.headers.get("Fagans-Notes") ?? "[]");
}

export async function savePreset(settings) {
  return save(await request(`studio/preset?${new URLSearchParams(settings)}`), "preset.toml");
}

export async function savePhoto(photo, settings) {
  return save(await photo.get("file", photo.options(settings)), photo.downloadName);
}

function batches(photos, maxBytes) {
  const all = [];
  let room = 0;
  for (const photo of photos) {
    if (photo.found.size > room) {
      all.push([]);
      room = maxBytes;
    }
    all.at(-1).push(photo);
    room -= photo.found.size;
  }
  return all;
}

/** Saves one ZIP file, or several if the photos need more than half of the server's cache. */
export async function saveAll(photos, settings, memory) {
  const parts = batches(photos, memory / 2);
  const notes = [];
  for (const [index, part] of parts.entries()) {
    const held = await (await post("studio/held", part.map((photo) => photo.found.key))).json();
    for (const photo of part) if (!held.includes(photo.found.key)) await photo.send();
    const entries = part.map((photo) => [photo.found.key, { name: photo.downloadName, options: photo.options(settings) }]);
    const name = parts.length > 1 ? `retouched-${index + 1}-of-${parts.length}.zip` : "retouched.zip";
    notes.push(...(await save(await post("studio/archive", Object.fromEntries(entries)), name)));
  }
  return [...new Set(notes)];
}
