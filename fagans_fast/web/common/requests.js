// Talks to the server. A failure is an Error whose message can be shown as it is.

const TRIES_WHILE_BUSY = 10;

export async function ask(url, options) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(url, options).catch(() => {
      throw new Error("the server cannot be reached");
    });
    if (response.ok) return response;
    if (response.status === 503 && tries < TRIES_WHILE_BUSY) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      continue;
    }
    const { detail = `the server answered ${response.status}` } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(detail), { status: response.status });
  }
}

export function post(url, value) {
  const headers = { "Content-Type": "application/json" };
  return ask(url, { method: "POST", headers, body: JSON.stringify(value) });
}

export async function picture(response) {
  return createImageBitmap(await response.blob());
}
