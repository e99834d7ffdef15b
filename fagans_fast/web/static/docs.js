// Shows openapi.json, with a form to try each operation.

import { byId, element } from "../common/page.js";
import { ask } from "../common/requests.js";

const api = await (await ask("openapi.json")).json();
const nameOf = (reference) => reference.split("/").at(-1);
const table = (rows) => element("table", {}, ...rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell)))));

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.enum?.join(", ") ?? schema.type;
}

async function tryOut(method, path, form) {
  const entries = [...new FormData(form)];
  const query = String(new URLSearchParams(entries.filter(([name, value]) => name !== "file" && value)));
  const url = new URL(`.${path}${query && "?"}${query}`, location);
  const body = form.elements.file?.files[0];
  const response = await fetch(url, { method, body });
  const own = [...response.headers].filter(([name]) => name.startsWith("fagans-")).map((header) => header.join(": "));
  const lines = [`curl${body ? " --data-binary @PHOTO" : ""} '${url}'`, "", response.status, ...own];
  if (response.headers.get("Content-Type").startsWith("image/")) {
    const href = URL.createObjectURL(await response.blob());
    const link = element("a", { href, download: "retouched" }, element("img", { src: href, alt: "Save the result" }));
    return [element("pre", {}, lines.join("\n")), link];
  }
  return [element("pre", {}, [...lines, JSON.stringify(await response.json(), null, 2)].join("\n"))];
}

function describeOperation(path, method, { summary, description, parameters = [], requestBody, responses }) {
  const options = parameters.map(({ name, schema, description }) => [
    name,
    element("input", { name, type: "text", ariaLabel: name, placeholder: schema.default ?? "" }),
    element("span", {}, `${description}. `, element("span", { className: "quiet" }, `(${typeOf(schema)})`)),
  ]);
  const answers = Object.entries(responses).flatMap(([status, { description, content = {}, headers = {} }]) => {
    const schema = content["application/json"]?.schema;
    const about = Object.entries(headers).map(([name, header]) => [name, header.description]);
    return [[status, description + (schema ? ` (${typeOf(schema)})` : "")], ...about];
  });
  const output = element("output");
  const file = element("input", { name: "file", type: "file", required: true, ariaLabel: "Photo" });
  const form = element("form", {}, table(options), requestBody ? file : "", element("button", { className: "primary" }, "Try it"));
  form.onsubmit = async (event) => {
    event.preventDefault();
    output.replaceChildren(...(await tryOut(method, path, form).catch((error) => [error.message])));
  };
  const title = element("h2", {}, element("span", {}, method.toUpperCase()), ` ${path}`);
  return element("section", {}, title, element("p", {}, `${summary}. ${description}`), form, output, element("h3", {}, "Answers"), table(answers));
}

function describeSchema([name, schema]) {
  const fields = Object.entries(schema.properties ?? {}).map(([key, field]) => [key, typeOf(field), field.description ?? ""]);
  return element("section", {}, element("h2", {}, name), fields.length ? table(fields) : typeOf(schema));
}

byId("version").textContent = `${api.info.title} ${api.info.version}`;
byId("description").textContent = api.info.description;
for (const [path, methods] of Object.entries(api.paths)) {
  for (const [method, operation] of Object.entries(methods)) byId("operations").append(describeOperation(path, method, operation));
}
byId("schemas").append(...Object.entries(api.components.schemas).map(describeSchema));
