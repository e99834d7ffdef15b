// DOM helpers. Strings are always inserted as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
