// Toast messages. An error stays until it is dismissed.

import { byId, element } from "../common/page.js";

const DURATION_MS = 4000;
const MAX_MESSAGES = 3;

export function showMessage(text, { isError = false, persistent = isError } = {}) {
  const list = byId("messages");
  const message = element("p", {}, element("span", { className: isError ? "error" : "" }, text));
  for (const old of [...list.children]) if (old.firstChild.textContent === text) old.remove();
  if (list.children.length >= MAX_MESSAGES) list.firstChild.remove();
  if (isError) message.append(element("button", { className: "link", onclick: () => message.remove() }, "Dismiss"));
  if (!persistent) setTimeout(() => message.remove(), DURATION_MS);
  list.append(message);
  return message;
}
