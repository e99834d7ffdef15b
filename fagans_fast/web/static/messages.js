// Short notices. One about trouble stays until it is dismissed.

import { byId, element } from "../common/page.js";

const LIFE = 4000;
const MOST = 3;

export function say(text, { trouble = false, stays = trouble } = {}) {
  const list = byId("messages");
  const message = element("p", {}, element("span", { className: trouble ? "trouble" : "" }, text));
  for (const old of [...list.children]) if (old.firstChild.textContent === text) old.remove();
  if (list.children.length >= MOST) list.firstChild.remove();
  if (trouble) message.append(element("button", { className: "link", onclick: () => message.remove() }, "Dismiss"));
  if (!stays) setTimeout(() => message.remove(), LIFE);
  list.append(message);
  return message;
}
