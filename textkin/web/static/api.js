// Calls the server. Reads end with their page, and writes always run to their end.
import { query, view } from "./view.js";

export const pathOf = (project) => `/api/projects/${encodeURIComponent(project)}`;
export const here = (route = "") => pathOf(view.project.name) + route;

export const get = (path, params = {}, signal = view.signal) =>
  call(`${path}?${query(params)}`, { signal });

export const send = (method, path, body = {}) =>
  call(path, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const post = (path, body) => send("POST", path, body);
/** `expected` has the `labels` and `text` that were seen, and any names that are `new`. */
export const relabel = (id, labels, expected, path = here("/texts")) =>
  send("PATCH", path, { ids: [id], labels, expected });

export function upload(path, file, params) {
  const body = new FormData();
  body.append("file", file);
  return call(`${path}?${query(params)}`, { method: "POST", body });
}

async function call(path, options) {
  // The page's own address may hold the token, and fetch refuses one that does.
  const response = await fetch(location.origin + path, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Is textkin serve still running?");
  });
  const text = await response.text();
  const isJson = text && response.headers.get("Content-Type")?.includes("json");
  const body = isJson ? JSON.parse(text, exactly) : null;
  if (response.ok) return body;
  const error = new Error(body?.detail ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

/** The graph's keys have 64 bits, which a number would round. */
function exactly(key, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context?.source ? context.source : value;
}
