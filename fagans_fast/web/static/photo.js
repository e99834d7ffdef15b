// An open photo. The page keeps its file, and uploads it again if the server has evicted it.

import { request } from "../common/requests.js";

export class Photo {
  /** The server's response to the upload: key, width, height, size in memory, thumbnail and faces. */
  found = null;
  error = null;
  closed = false;
  /** The numbers of the faces that are switched off. */
  off = new Set();
  #sending = null;

  constructor(file) {
    this.file = file;
  }

  /** Differs from the original's name, so that a download never replaces it. */
  get downloadName() {
    return this.file.name.replace(/(\.[^.]*)?$/, "-retouched$1");
  }

  send() {
    this.#sending ??= this.#upload().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #upload() {
    await this.file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error("it cannot be read: it is a folder, or has been moved or changed");
    });
    const response = await request("studio/photos", { method: "POST", body: this.file });
    this.found = await response.json();
    if (this.closed) this.close();
  }

  close() {
    this.closed = true;
    this.release();
  }

  release() {
    if (this.found) fetch(`studio/photos/${this.found.key}`, { method: "DELETE", keepalive: true }).catch(() => {});
  }

  options(settings) {
    const faces = this.found.faces.map((face) => face.index).filter((index) => !this.off.has(index));
    return { ...settings, faces: faces.join() };
  }

  async get(route, options) {
    const { key } = this.found;
    const attempt = () => request(`studio/photos/${this.found.key}/${route}?${new URLSearchParams(options)}`);
    try {
      return await attempt();
    } catch (error) {
      if (error.status !== 410 || this.closed) throw error;
      if (this.found.key === key) await this.send();
      return attempt();
    }
  }
}
