// Fetch wrappers. They retry on 503, and throw an Error whose message can be shown to the user.

const MAX_TRIES = 10;

export async function request(url, options) {
  for (let tries = 1; ; tries++) {
    const response = await fetch(url, options).catch(() => {
      throw new Error("the server cannot be reached");
    });
    if (response.ok) return response;
    if (response.status === 503 && tries < MAX_TRIES) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      continue;
    }
    const { detail = `the server answered ${response.status}` } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(detail), { status: response.status });
  }
}

export function post(url, value) {
  const headers = { "Content-Type": "application/json" };
  return request(url, { method: "POST", headers, body: JSON.stringify(value) });
}

export async function decodeImage(response) {
  return createImageBitmap(await response.blob());
}
